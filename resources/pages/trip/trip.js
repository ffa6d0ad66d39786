// @ts-check
// The trip and its rules. The page's buttons and its tools both come here.

/** @typedef {{ from: string, to: string, date: string, adultFare: number }} Flight */
/** @typedef {{ name: string, fare: string }} Passenger */

/** Latitude and longitude, from which fares are made up. */
const PLACES = new Map([
  ["Amsterdam", [52, 5]],
  ["Berlin", [53, 13]],
  ["Lisbon", [39, -9]],
  ["London", [52, 0]],
  ["Madrid", [40, -4]],
  ["New York", [41, -74]],
  ["Paris", [49, 2]],
  ["Rome", [42, 12]],
  ["Tokyo", [36, 140]],
]);
const SHARE_OF_ADULT_FARE = new Map([
  ["adult", 1],
  ["child", 0.7],
  ["infant", 0.1],
]);

export const CITIES = [...PLACES.keys()];
export const FARES = [...SHARE_OF_ADULT_FARE.keys()];
export const MAX_FLIGHTS = 6;
const MAX_PASSENGERS = 9;

/**
 * @param {Date} date
 * @returns {string} The local day, as YYYY-MM-DD.
 */
export function isoDay(date) {
  return new Date(Date.UTC(date.getFullYear(), date.getMonth(), date.getDate())).toISOString().slice(0, 10);
}

/** Fires `change` after every edit. A method that refuses throws, and says what to do instead. */
export class Trip extends EventTarget {
  /** @type {Flight[]} In order of date. */
  flights = [];
  /** @type {Passenger[]} */
  passengers = [];
  /** @type {string | undefined} */
  reference;

  /**
   * @param {string} from
   * @param {string} to
   * @param {string} date
   */
  addFlight(from, to, date) {
    const [start, end] = [PLACES.get(from), PLACES.get(to)];
    const today = isoDay(new Date());
    const day = new Date(`${date}T12:00`);
    if (!start || !end) throw new Error(`Flights go between ${CITIES.join(", ")}.`);
    if (from === to) throw new Error("A flight needs two different cities.");
    if (Number.isNaN(day.getTime()) || isoDay(day) !== date) throw new Error("Give a real date, as YYYY-MM-DD.");
    if (date < today) throw new Error(`${date} is in the past. Today is ${today}.`);
    if (this.flights.length === MAX_FLIGHTS) throw new Error(`A trip has at most ${MAX_FLIGHTS} flights.`);
    if (this.flights.some((it) => it.from === from && it.to === to && it.date === date)) {
      throw new Error("That flight is already in the trip.");
    }
    const adultFare = Math.round(45 + 6 * Math.hypot(start[0] - end[0], start[1] - end[1]));
    this.flights.push({ from, to, date, adultFare });
    this.flights.sort((one, other) => one.date.localeCompare(other.date));
    this.#changed();
  }

  /** @param {number} number Counted from 1. */
  removeFlight(number) {
    if (!this.flights[number - 1]) throw new Error(`The flights are numbered 1 to ${this.flights.length}.`);
    this.flights.splice(number - 1, 1);
    this.#changed();
  }

  /**
   * @param {string} name
   * @param {string} fare
   */
  addPassenger(name, fare) {
    if (!name.trim()) throw new Error("A passenger needs a name.");
    if (!FARES.includes(fare)) throw new Error(`The fares are ${FARES.join(", ")}.`);
    if (this.#passenger(name)) throw new Error(`${name} is already on the trip.`);
    if (this.passengers.length === MAX_PASSENGERS) throw new Error(`A trip has at most ${MAX_PASSENGERS} passengers.`);
    this.passengers.push({ name: name.trim(), fare });
    this.#changed();
  }

  /** @param {string} name */
  removePassenger(name) {
    const leaving = this.#passenger(name);
    if (!leaving) throw new Error(`The passengers are ${this.passengers.map((it) => it.name).join(", ")}.`);
    this.passengers = this.passengers.filter((it) => it !== leaving);
    this.#changed();
  }

  book() {
    if (!this.isBookable) throw new Error(this.status);
    this.reference = `TT${Math.floor(100_000 + Math.random() * 900_000)}`;
    this.#changed();
  }

  restart() {
    this.flights = [];
    this.passengers = [];
    this.reference = undefined;
    this.#changed();
  }

  /** @returns {boolean} */
  get isBookable() {
    return !this.reference && this.flights.length > 0 && this.passengers.some((it) => it.fare === "adult");
  }

  /** @returns {string} */
  get status() {
    if (this.reference) return `Booked. The reference is ${this.reference}.`;
    if (this.isBookable) return "Ready to book.";
    return `Not booked: it needs ${this.flights.length === 0 ? "a flight" : "an adult passenger"} first.`;
  }

  /** @returns {number} */
  get totalEuros() {
    const fares = this.flights.reduce((sum, it) => sum + it.adultFare, 0);
    const shares = this.passengers.reduce((sum, it) => sum + (SHARE_OF_ADULT_FARE.get(it.fare) ?? 1), 0);
    return Math.round(fares * shares);
  }

  /** @returns {object} What an agent is told. */
  toJSON() {
    const flights = this.flights.map(({ from, to, date }, index) => ({ number: index + 1, from, to, date }));
    return { flights, passengers: this.passengers, totalEuros: this.totalEuros, status: this.status };
  }

  /**
   * @param {string} name
   * @returns {Passenger | undefined}
   */
  #passenger(name) {
    return this.passengers.find((it) => it.name.toLowerCase() === name.trim().toLowerCase());
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
