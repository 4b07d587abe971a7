import EventEmitter from "events/events.js";

Object.defineProperty(EventEmitter, "name", { value: "EventEmitter" });

export default EventEmitter;
