// Tells the server when the test page is closed, so that the participant's invite slot is released at once.

import { postRequest } from "./outbox.js";

const form = document.getElementById("test");
let isSubmitted = false;

form.addEventListener("submit", () => (isSubmitted = true));
addEventListener("pagehide", () => {
  if (!isSubmitted) postRequest(form.dataset.api, "leave", {}, { keepalive: true }).catch(() => {});
});
