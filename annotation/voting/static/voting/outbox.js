// Sends requests in order, and retries each with exponential backoff. The endpoints are idempotent.
// The queue is persisted in sessionStorage, so that a reload while offline loses nothing.

const MAX_RETRY_DELAY_MS = 8000;
const REQUEST_TIMEOUT_MS = 15000;

export function postRequest(api, action, body, options) {
  return fetch(`${api}${action}/`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRFToken": document.body.dataset.csrf },
    body: JSON.stringify(body),
    ...options,
  });
}

export function openOutbox({ api, storageKey, onResponse, onConnectionError }) {
  const queue = loadQueue();
  let isSending = false;
  let retryNow = () => {};

  function loadQueue() {
    try {
      return JSON.parse(sessionStorage.getItem(storageKey)) ?? [];
    } catch {
      return []; // Browsers can be set to refuse storage.
    }
  }

  function saveQueue() {
    try {
      sessionStorage.setItem(storageKey, JSON.stringify(queue));
    } catch {
      // The queue in memory still works.
    }
  }

  async function sendWithRetry({ action, ...body }) {
    for (let delay = 500; ; delay = Math.min(delay * 2, MAX_RETRY_DELAY_MS)) {
      try {
        const response = await postRequest(api, action, body, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
        if (response.ok) return { assignment: await response.json() };
        if ([400, 404].includes(response.status)) return { error: await response.json() };
        onConnectionError([401, 403].includes(response.status) ? "signed-out" : "offline");
      } catch {
        onConnectionError("offline");
      }
      await new Promise((resolve) => setTimeout((retryNow = resolve), delay));
    }
  }

  async function drainQueue() {
    if (isSending) return;
    isSending = true;
    while (queue.length) {
      const response = await sendWithRetry(queue[0]);
      const request = queue.shift();
      saveQueue();
      onResponse(request, response);
    }
    isSending = false;
  }

  addEventListener("online", () => retryNow());
  addEventListener("beforeunload", (event) => {
    if (queue.some((request) => request.action !== "next")) event.preventDefault();
  });
  addEventListener("pagehide", () => {
    if (!queue.length) postRequest(api, "leave", {}, { keepalive: true }).catch(() => {});
  });

  return {
    queue,
    add(request) {
      queue.push(request);
      saveQueue();
      drainQueue();
    },
  };
}
