document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-fill]")) {
    const field = document.getElementById(target.dataset.fill);
    field.value = target.textContent;
    field.focus();
  }
  if (target.matches("[data-select-all]")) {
    for (const checkbox of target.form.querySelectorAll("[name=ids]")) checkbox.checked = target.checked;
  }
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea, select");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  document.querySelector(`[data-idea-key="${CSS.escape(event.key.toLowerCase())}"]`)?.click();
});
