// @ts-check
import { Calendar } from "./calendar.js";
import { button, byId, element } from "./shared/dom.js";
import { offerTools } from "./tools.js";
import { CITIES, FARES, Trip } from "./trip.js";

const trip = new Trip();
const calendar = new Calendar(byId("calendar", HTMLElement));
const from = byId("from", HTMLSelectElement);
const to = byId("to", HTMLSelectElement);
const name = byId("name", HTMLInputElement);
const fare = byId("fare", HTMLSelectElement);
const book = byId("book", HTMLButtonElement);
const restart = byId("restart", HTMLButtonElement);
const problem = byId("problem", HTMLElement);

/**
 * Makes a person's edit, and shows why if the trip refuses it.
 * @param {() => void} edit
 */
function attempt(edit) {
  try {
    edit();
  } catch (error) {
    problem.textContent = error instanceof Error ? error.message : String(error);
    problem.hidden = false;
  }
}

/**
 * @param {string} id
 * @param {() => void} edit
 */
function onSubmit(id, edit) {
  byId(id, HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(edit);
  });
}

/**
 * @param {string} title
 * @param {string} detail
 * @param {() => void} remove
 * @returns {HTMLElement}
 */
function item(title, detail, remove) {
  const text = element("span", {}, element("b", {}, title), element("span", { class: "muted small" }, detail));
  const removal = button({ class: "quiet", "aria-label": `Remove ${title}` }, remove, "Remove");
  return element("li", { class: "row spread" }, text, trip.reference ? "" : removal);
}

function render() {
  byId("flights", HTMLElement).replaceChildren(
    ...trip.flights.map((it, index) =>
      item(`${it.from} → ${it.to}`, `${it.date} · €${it.adultFare} an adult`, () => trip.removeFlight(index + 1)),
    ),
  );
  byId("passengers", HTMLElement).replaceChildren(
    ...trip.passengers.map((it) => item(it.name, it.fare, () => trip.removePassenger(it.name))),
  );
  byId("total", HTMLElement).textContent = `€${trip.totalEuros}`;
  const status = byId("status", HTMLElement);
  status.textContent = trip.status;
  status.className = `notice small ${trip.reference ? "good" : "info"}`;
  byId("editor", HTMLElement).hidden = book.hidden = Boolean(trip.reference);
  restart.hidden = !trip.reference;
  book.disabled = !trip.isBookable;
  problem.hidden = true;
}

from.append(...CITIES.map((city) => new Option(city)));
to.append(...CITIES.map((city) => new Option(city)));
fare.append(...FARES.map((it) => new Option(it)));
to.selectedIndex = 1;

onSubmit("add-flight", () => {
  trip.addFlight(from.value, to.value, calendar.value);
  // The next flight most likely leaves from where this one lands.
  [from.value, to.value] = [to.value, from.value];
});
onSubmit("add-passenger", () => {
  trip.addPassenger(name.value, fare.value);
  name.value = "";
});
book.addEventListener("click", () => attempt(() => trip.book()));
restart.addEventListener("click", () => trip.restart());
trip.addEventListener("change", render);

render();
if (document.modelContext) offerTools(document.modelContext, trip);
