// The voting page. An answer shows the next screen at once, and goes to the server in the background.

import { openOutbox } from "./outbox.js";
import { addPressListener, createScreen, getElement } from "./screen.js";

// Long enough that the second half of a double click does not answer the next question.
const INPUT_DELAY_MS = 300;
const POLL_INTERVAL_MS = 5000;
// An adaptive campaign adds questions seconds after a batch's last verdict.
const ADAPTIVE_POLL_INTERVAL_MS = 1000;
const REDIRECT_DELAY_MS = 5000;
const POLLED_STATES = ["waiting", "closed", "paused", "campaign_paused"];
const CONNECTION_MESSAGES = {
  offline: "The connection is down. Keep this page open: your answers will be sent when it is back.",
  "signed-out": "You are signed out. Sign in again in this tab, and your answers will be sent.",
};
const LATE_ANSWER_MESSAGE = "That question had waited too long and went to someone else, so your answer was not counted.";
const LATE_UNDO_MESSAGE = "That answer can no longer be changed.";

const { api, outboxKey, adaptive } = getElement("voting-page").dataset;

let assignment = { state: "loading", questions: [] };
let currentQuestions = [];
let reportedQuestions = [];
let undoLease = null;
let hasConnectionError = false;
let inputTimer, idleTimer;

const getLeases = (request) => (request.answers ?? [request]).map(({ lease }) => lease).filter(Boolean);

const screen = createScreen((choices) => submitAnswers(currentQuestions, choices));
const outbox = openOutbox({
  api,
  storageKey: outboxKey,
  onResponse(request, response) {
    if (hasConnectionError) showMessage("");
    hasConnectionError = false;
    if (response.error) showMessage(response.error.detail ?? "The server refused that answer.");
    assignment = response.assignment ?? assignment;
    if (response.assignment?.result === "too_late") {
      showMessage(request.action === "undo" ? LATE_UNDO_MESSAGE : LATE_ANSWER_MESSAGE);
      if (getLeases(request).includes(undoLease)) undoLease = null;
    }
    if (["consent", "qualifying"].includes(assignment.state)) location.reload();
    else renderPage();
  },
  onConnectionError(kind) {
    hasConnectionError = true;
    showMessage(CONNECTION_MESSAGES[kind]);
  },
});

function showMessage(text) {
  getElement("message").textContent = text;
  getElement("message").hidden = !text;
}

function renderPage() {
  const unsentLeases = outbox.queue.flatMap(getLeases);
  const isUndoing = outbox.queue.some((request) => request.action === "undo");
  const unanswered = isUndoing ? [] : assignment.questions.filter(({ lease }) => !unsentLeases.includes(lease));
  const questions = unanswered.filter((question) => question.screen === unanswered[0].screen);
  const state = unsentLeases.length ? "loading" : assignment.state;

  getElement("question").hidden = getElement("skip-actions").hidden = !questions.length;
  getElement("status-panel").hidden = questions.length > 0;
  getElement("undo").ariaDisabled = String(!undoLease);
  for (const panel of document.querySelectorAll("[data-state]")) panel.hidden = panel.dataset.state !== state;
  const getKey = (list) => JSON.stringify(list.map(({ lease, guide }) => [lease, guide]));
  if (questions.length && getKey(questions) !== getKey(currentQuestions)) showQuestions(questions);
  currentQuestions = questions;
  if (assignment.state !== "loading") renderProgress();
  renderExit(state === "loading" ? null : assignment.exit);

  clearTimeout(idleTimer);
  if (state === "finished" && assignment.completion_url) {
    idleTimer = setTimeout(() => location.assign(assignment.completion_url), REDIRECT_DELAY_MS);
  } else if (POLLED_STATES.includes(state)) {
    const interval = adaptive && state === "waiting" ? ADAPTIVE_POLL_INTERVAL_MS : POLL_INTERVAL_MS;
    // A hidden tab would hold questions that others could answer.
    idleTimer = setTimeout(() => (document.hidden ? renderPage() : outbox.add({ action: "next" })), interval);
  }
}

function renderProgress() {
  const { answered, limit, earned } = assignment;
  getElement("answered").textContent = limit ? `${answered} of ${limit} answered` : `${answered} answered`;
  Object.assign(getElement("progress"), { hidden: !limit, max: limit ?? 1, value: answered });
  if (getElement("earned")) getElement("earned").textContent = earned;
}

function renderExit(exit) {
  getElement("exit").hidden = !exit;
  if (!exit) return;
  getElement("exit-message").textContent = exit.message;
  // Rewriting the code at each poll would clear a selection of it.
  if (getElement("exit-code").textContent !== exit.code) getElement("exit-code").textContent = exit.code;
  getElement("exit-code").hidden = !exit.code;
  const textContent = assignment.completion_url ? "Finish on Prolific" : "Leave for Prolific";
  Object.assign(getElement("complete"), { hidden: !exit.url, href: exit.url, textContent });
}

function showQuestions(questions) {
  screen.render(questions);
  if (!document.activeElement.offsetParent) getElement("question-content").focus({ preventScroll: true });
  if (getElement("question").getBoundingClientRect().top < 0) getElement("question").scrollIntoView();
  setInputEnabled(false);
  clearTimeout(inputTimer);
  inputTimer = setTimeout(() => setInputEnabled(true), INPUT_DELAY_MS);
}

function setInputEnabled(isEnabled) {
  for (const button of document.querySelectorAll("#question button, #skip-actions button")) {
    button.ariaDisabled = String(!isEnabled);
  }
}

function submitAnswers(questions, choices, note = "") {
  if (!questions.length) return;
  if (!hasConnectionError) showMessage("");
  // A flash message, such as “You passed”, would otherwise stay for the whole session.
  document.querySelector("main > .notice")?.remove();
  const answers = questions.map(({ lease }, index) => ({ lease, choice: choices[index] }));
  undoLease = answers[0].lease;
  outbox.add(answers.length > 1 ? { action: "answer-screen", answers, note } : { action: "answer", ...answers[0], note });
  renderPage();
}

addPressListener(getElement("skip"), () => submitAnswers(currentQuestions, currentQuestions.map(() => "skip")));
addPressListener(getElement("report"), () => {
  reportedQuestions = currentQuestions;
  getElement("note").value = getElement("report-dialog").returnValue = "";
  getElement("report-dialog").showModal();
});
getElement("report-dialog").addEventListener("close", ({ target }) => {
  if (!target.returnValue) return;
  submitAnswers(reportedQuestions, reportedQuestions.map(() => "report"), getElement("note").value);
});
addPressListener(getElement("undo"), () => {
  outbox.add({ action: "undo", lease: undoLease });
  undoLease = null;
  renderPage();
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || getElement("report-dialog").open) return;
  const key = event.key.toLowerCase();
  if (event.repeat) {
    // A key that is held down, Enter on a button included, must not answer question after question.
    if (key === "enter" && event.target.closest("#question, #skip-actions")) event.preventDefault();
    return;
  }
  if (currentQuestions.length && screen.handleKey(key, event.target)) return event.preventDefault();
  const button = [...document.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === key);
  if (!button?.offsetParent) return;
  event.preventDefault();
  button.click();
});

outbox.add({ action: "next" });
