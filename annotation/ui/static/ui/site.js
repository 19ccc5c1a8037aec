// The event handlers that every page shares. The content security policy allows no inline script.

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  if (button.matches(".menu-button")) button.ariaExpanded = String(button.ariaExpanded !== "true");
  if (button.matches("[data-back]")) history.back();
  if (button.matches("[data-copy]")) {
    button.previousElementSibling.select();
    // Unlike navigator.clipboard, this also works over plain HTTP on a team's network.
    if (document.execCommand("copy")) button.textContent = "Copied";
  }
});

// The server refuses it too, but a browser shows no response until it has sent the whole file.
document.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  const limit = Number(document.body.dataset.maxFileBytes);
  const isWithinLimit = [...target.files].every((file) => file.size <= limit);
  target.setCustomValidity(isWithinLimit ? "" : `A file may have ${(limit / 1e6).toLocaleString("en")} MB. Use a part of it.`);
  target.reportValidity();
});

// A page load clears file inputs. These forms are sent with fetch, so that a question about the file keeps it.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-keep-files]")) return;
  event.preventDefault();
  const button = form.querySelector("button");
  button.disabled = true;
  const response = await fetch(form.action, { method: "POST", body: new FormData(form) }).catch(() => null);
  const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  button.disabled = false;
  if (response?.redirected) return location.assign(response.url);
  const nextForm = page.querySelector("[data-keep-files]");
  if (!nextForm) return form.submit(); // The browser then shows the error page.
  form.replaceWith(nextForm);
  const choice = nextForm.querySelector("[data-offered-choice]");
  if (!choice) return; // The file itself has to change.
  for (const input of form.querySelectorAll("[type=file]")) nextForm.elements[input.name].files = input.files;
  nextForm.querySelector("[data-file-hint]").remove();
  choice.focus();
});

function showRequestError(message) {
  const toast = document.getElementById("request-error");
  toast.textContent = message;
  toast.hidden = false;
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => (toast.hidden = true), 8000);
}

document.addEventListener("htmx:configRequest", (event) => {
  event.detail.headers["X-CSRFToken"] = document.body.dataset.csrf;
});
document.addEventListener("htmx:sendError", () => showRequestError("The server cannot be reached."));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const isJson = xhr.getResponseHeader("Content-Type") === "application/json";
  showRequestError(isJson ? JSON.parse(xhr.responseText).detail : `The server answered ${xhr.status}.`);
});
