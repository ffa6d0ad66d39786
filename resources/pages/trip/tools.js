// @ts-check
import { CITIES, FARES, MAX_FLIGHTS } from "./trip.js";

/** @typedef {import("./trip.js").Trip} Trip */

/**
 * @typedef {object} TripTool
 * @property {string} name
 * @property {string} title
 * @property {string} description
 * @property {Record<string, object>} [parameters] All are required.
 * @property {WebMCP.ToolAnnotations} [annotations]
 * @property {(trip: Trip) => boolean} isOffered
 * @property {(trip: Trip, input: Record<string, unknown>) => void} [edit]
 */

const NAME = { type: "string", minLength: 1, maxLength: 80, description: "The passenger's full name." };

/** @type {TripTool[]} Each answers with the whole trip. */
const TOOLS = [
  {
    name: "get_trip",
    title: "Show the trip",
    description: "Show the trip as it is now: its flights, its passengers, the total price and whether it is booked.",
    annotations: { readOnlyHint: true },
    isOffered: () => true,
  },
  {
    name: "add_flight",
    title: "Add a flight",
    description: "Add one flight to the trip. For several flights, call it once for each. This does not book anything.",
    parameters: {
      from: { type: "string", enum: CITIES, description: "The city that the flight leaves from." },
      to: { type: "string", enum: CITIES, description: "The city that the flight goes to." },
      date: { type: "string", format: "date", maxLength: 10, description: "The day of the flight, as YYYY-MM-DD." },
    },
    isOffered: (trip) => !trip.reference,
    edit: (trip, { from, to, date }) => trip.addFlight(String(from), String(to), String(date)),
  },
  {
    name: "remove_flight",
    title: "Remove a flight",
    description: "Take one flight out of the trip, by its number.",
    parameters: {
      number: { type: "integer", minimum: 1, maximum: MAX_FLIGHTS, description: "1 is the earliest flight." },
    },
    isOffered: (trip) => !trip.reference && trip.flights.length > 0,
    edit: (trip, { number }) => trip.removeFlight(Number(number)),
  },
  {
    name: "add_passenger",
    title: "Add a passenger",
    description: "Add a person who travels on the trip. For several people, call it once for each.",
    parameters: {
      name: NAME,
      fare: { type: "string", enum: FARES, description: "adult, unless the user says child (2 to 11) or infant." },
    },
    isOffered: (trip) => !trip.reference,
    edit: (trip, { name, fare }) => trip.addPassenger(String(name), String(fare)),
  },
  {
    name: "remove_passenger",
    title: "Remove a passenger",
    description: "Take a person off the passenger list, by name.",
    parameters: { name: NAME },
    isOffered: (trip) => !trip.reference && trip.passengers.length > 0,
    edit: (trip, { name }) => trip.removePassenger(String(name)),
  },
  {
    name: "book_trip",
    title: "Book the trip",
    description: "Book and pay for the whole trip. Use it only when the user asks to book. It cannot be undone.",
    annotations: { consequentialHint: true },
    isOffered: (trip) => trip.isBookable,
    edit: (trip) => trip.book(),
  },
  {
    name: "start_new_trip",
    title: "Plan another trip",
    description: "Clear the page to plan another trip. The booking that was made stands.",
    isOffered: (trip) => Boolean(trip.reference),
    edit: (trip) => trip.restart(),
  },
];

/**
 * Keeps registered exactly those tools that make sense for the trip as it is.
 * @param {WebMCP.ModelContext} modelContext
 * @param {Trip} trip
 */
export function offerTools(modelContext, trip) {
  /** @type {Map<string, AbortController>} */
  const registrations = new Map();
  const update = () => {
    for (const tool of TOOLS) {
      if (!tool.isOffered(trip)) {
        registrations.get(tool.name)?.abort();
        registrations.delete(tool.name);
      } else if (!registrations.has(tool.name)) {
        const registration = new AbortController();
        registrations.set(tool.name, registration);
        modelContext.registerTool(definition(tool, trip), { signal: registration.signal });
      }
    }
  };
  trip.addEventListener("change", update);
  update();
}

/**
 * @param {TripTool} tool
 * @param {Trip} trip
 * @returns {WebMCP.ModelContextTool}
 */
function definition({ name, title, description, annotations, parameters = {}, edit }, trip) {
  return {
    name,
    title,
    description,
    annotations,
    inputSchema: {
      type: "object",
      properties: parameters,
      required: Object.keys(parameters),
      additionalProperties: false,
    },
    execute(input) {
      edit?.(trip, input);
      return trip.toJSON();
    },
  };
}
