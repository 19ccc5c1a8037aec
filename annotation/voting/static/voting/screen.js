// Renders one screen: a single question, or several hypotheses about one text.

export const getElement = (id) => document.getElementById(id);

function createElement(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function addPressListener(button, listener) {
  button.addEventListener("click", (event) => button.ariaDisabled !== "true" && listener(event));
}

function createButton(label, key, listener) {
  const button = createElement("button", { type: "button" }, label);
  if (key) {
    button.append(createElement("kbd", { ariaHidden: "true" }, key.toUpperCase()));
    button.ariaKeyShortcuts = button.dataset.key = key;
  }
  addPressListener(button, listener);
  return button;
}

function renderParts(prompt, parts) {
  getElement("prompt").textContent = prompt;
  getElement("parts").replaceChildren(
    ...parts.map(({ label, text }) => {
      const value = createElement("dd", { className: "text", dir: "auto" }, text);
      return createElement("div", {}, createElement("dt", {}, label), value);
    }),
  );
}

// Hypotheses without a guideline have the same generic guide, which is shown once and without a heading.
function renderGuides(questions) {
  const sections = [...Map.groupBy(questions, ({ guide }) => guide)].flatMap(([guide, sharingQuestions]) => {
    const paragraph = createElement("p", { className: "text" }, guide);
    if (questions.length === 1 || sharingQuestions.length > 1) return [paragraph];
    return [createElement("h3", { className: "text" }, sharingQuestions[0].parts[0].text), paragraph];
  });
  getElement("guide").replaceChildren(...sections);
}

// `onSubmit` receives one choice for each question. `handleKey` returns whether it used the key.
export function createScreen(onSubmit) {
  const submitButton = getElement("submit");
  let rows = [];
  let activeIndex = 0;

  function renderQuestion({ prompt, parts, options }) {
    renderParts(prompt, parts);
    // The same buttons stay in the page, so that keyboard focus does too.
    const signature = JSON.stringify(options);
    if (getElement("options").dataset.signature === signature) return;
    getElement("options").dataset.signature = signature;
    getElement("options").replaceChildren(
      ...options.map(({ value, label, key }) => createButton(label, key, () => onSubmit([value]))),
    );
  }

  function createRow({ parts, options }, index) {
    const keyHint = createElement("kbd", { ariaHidden: "true" }, String(index + 1));
    const hypothesis = createElement("span", { className: "text", dir: "auto" }, parts[0].text);
    const buttons = options.map(({ value, label }) => {
      const button = createButton(label, "", (event) => {
        setChoice(index, value);
        // After a click or tap, Enter should submit the screen and not press this button again.
        if (event.detail) getElement("question-content").focus({ preventScroll: true });
      });
      return Object.assign(button, { value });
    });
    const properties = { className: "hypothesis", role: "group", ariaLabel: parts[0].text };
    return { node: createElement("div", properties, keyHint, hypothesis, ...buttons), buttons, choice: null };
  }

  function setChoice(index, choice) {
    rows[index].choice = choice;
    activeIndex = Math.min(index + 1, rows.length - 1);
    updateRows();
  }

  function updateRows() {
    rows.forEach(({ node, buttons, choice }, index) => {
      node.ariaCurrent = String(index === activeIndex);
      for (const button of buttons) button.ariaPressed = String(button.value === choice);
    });
    const blankCount = rows.filter(({ choice }) => !choice).length;
    const suffix = blankCount === rows.length ? "all" : `the other ${blankCount}`;
    getElement("submit-label").textContent = blankCount ? `Submit, with No for ${suffix}` : "Submit";
  }

  addPressListener(submitButton, () => onSubmit(rows.map(({ choice }) => choice ?? "no")));

  return {
    render(questions) {
      const isGrouped = questions.length > 1;
      rows = isGrouped ? questions.map(createRow) : [];
      activeIndex = 0;
      getElement("question").classList.toggle("grouped", isGrouped);
      getElement("options").hidden = isGrouped;
      getElement("group").hidden = getElement("group-keys").hidden = !isGrouped;
      getElement("hypotheses").replaceChildren(...rows.map(({ node }) => node));
      if (isGrouped) renderParts("Which descriptions fit the text?", questions[0].parts.slice(1));
      else renderQuestion(questions[0]);
      updateRows();
      renderGuides(questions);
    },

    handleKey(key, target) {
      if (!rows.length || submitButton.ariaDisabled === "true") return false;
      const choice = { y: "yes", n: "no" }[key];
      const step = { arrowdown: 1, arrowup: -1 }[key];
      const index = /^[1-9]$/.test(key) ? key - 1 : -1;
      if (choice) {
        setChoice(activeIndex, choice);
      } else if (rows[index]) {
        setChoice(index, rows[index].choice === "yes" ? "no" : "yes");
      } else if (rows[activeIndex + step]) {
        activeIndex += step;
        updateRows();
      } else if (key === "enter" && !target.closest("a, button, summary")) {
        submitButton.click();
        return true;
      } else {
        return false;
      }
      // A shortcut ends navigation by Tab, so that Enter then submits.
      getElement("question-content").focus({ preventScroll: true });
      rows[activeIndex].node.scrollIntoView({ block: "nearest" });
      return true;
    },
  };
}
