// @ts-check
import { button, element } from "./shared/dom.js";
import { isoDay } from "./trip.js";

const WEEKDAYS = ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"];

/** A date picker that shows one month. Past days cannot be picked. */
export class Calendar {
  /** The picked day, as YYYY-MM-DD. */
  value = isoDay(new Date());
  #root;

  /** @param {HTMLElement} root */
  constructor(root) {
    this.#root = root;
    this.#pick(this.value);
  }

  /** @param {string} day */
  #pick(day) {
    this.value = day;
    const date = new Date(`${day}T12:00`);
    this.#show(date.getFullYear(), date.getMonth());
  }

  /**
   * @param {number} year
   * @param {number} month From 0. It may run over into another year.
   */
  #show(year, month) {
    const first = new Date(year, month, 1);
    const length = new Date(year, month + 1, 0).getDate();
    const blanks = Array.from({ length: (first.getDay() + 6) % 7 }, () => element("span", {}));
    const days = Array.from({ length }, (_, index) => this.#day(new Date(year, month, index + 1)));
    const heads = WEEKDAYS.map((name) => element("span", { class: "muted small" }, name));
    const title = first.toLocaleDateString("en-GB", { month: "long", year: "numeric" });
    const focused = this.#root.contains(document.activeElement) && document.activeElement?.getAttribute("aria-label");
    this.#root.replaceChildren(
      element(
        "div",
        { class: "row spread" },
        button({ class: "quiet", "aria-label": "Previous month" }, () => this.#show(year, month - 1), "‹"),
        element("b", {}, title),
        button({ class: "quiet", "aria-label": "Next month" }, () => this.#show(year, month + 1), "›"),
      ),
      element("div", { class: "days" }, ...heads, ...blanks, ...days),
    );
    [...this.#root.querySelectorAll("button")].find((it) => it.getAttribute("aria-label") === focused)?.focus();
  }

  /**
   * @param {Date} date
   * @returns {HTMLButtonElement}
   */
  #day(date) {
    const day = isoDay(date);
    const attributes = { "aria-label": day, "aria-pressed": String(day === this.value) };
    const made = button(attributes, () => this.#pick(day), String(date.getDate()));
    made.disabled = day < isoDay(new Date());
    return made;
  }
}
