// @ts-check
import { byId } from "./shared/dom.js";

const topics = document.querySelectorAll("button[aria-controls]");
const message = byId("message", HTMLElement);
let nextTicket = 1001;

/** @param {HTMLFormElement} shown */
function show(shown) {
  for (const form of document.forms) form.hidden = form !== shown;
  for (const topic of topics) {
    topic.setAttribute("aria-pressed", String(topic.getAttribute("aria-controls") === shown.id));
  }
  message.hidden = true;
}

/**
 * @param {"good" | "bad"} tone
 * @param {string} text
 */
function say(tone, text) {
  message.className = `notice ${tone}`;
  message.textContent = text;
  message.hidden = false;
}

/**
 * @param {HTMLFormElement} form
 * @param {SubmitEvent} event
 */
function send(form, event) {
  event.preventDefault();
  const ticket = { ticket: `T-${nextTicket++}`, team: form.dataset.team, replyTo: new FormData(form).get("email") };
  if (event.agentInvoked) event.respondWith(Promise.resolve(ticket));
  form.reset();
  say("good", `Ticket ${ticket.ticket} is with ${ticket.team}. The reply goes to ${ticket.replyTo}.`);
}

for (const topic of topics) {
  topic.addEventListener("click", () => show(byId(topic.getAttribute("aria-controls") ?? "", HTMLFormElement)));
}

for (const form of document.forms) {
  form.addEventListener("submit", (event) => send(form, event));
  form.addEventListener("invalid", () => say("bad", "Give a valid email address and answer each question."), true);
  // A form that is shown during the fill can have its button focused after it.
  form.addEventListener("input", () => show(form));
  document.modelContext?.addEventListener("toolactivated", ({ toolName }) => {
    if (toolName === form.getAttribute("toolname")) show(form);
  });
}
