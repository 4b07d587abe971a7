// Plans a week of deliveries to 600 made-up addresses, and prices it. In this folder, run either of:
//   esg run deliveries.js
//   node deliveries.js

// %% rates
const rates = { fuelPerKm: 0.21, wagePerHour: 24 };

// %% stops
function seededRandom(seed) {
  return () => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return seed / 2 ** 32;
  };
}
const random = seededRandom(7);
const depot = { x: 20, y: 20, parcels: 0 };
const stops = [depot];
while (stops.length <= 600) stops.push({ x: random() * 40, y: random() * 40, parcels: 1 + Math.floor(random() * 4) });

// %% distances
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const distances = stops.map((from) => Float64Array.from(stops, (to) => distance(from, to)));

// %% tour
// Simulated annealing: reverse a stretch of the tour if that shortens it, and ever more rarely if it does not.
function anneal(km, moves) {
  const chance = seededRandom(1);
  const order = Array.from(km.keys());
  for (let move = 0; move < moves; move++) {
    const first = 1 + Math.floor(chance() * (order.length - 2));
    const last = first + 1 + Math.floor(chance() * (order.length - first - 1));
    const before = km[order[first - 1]];
    const after = km[order[(last + 1) % order.length]];
    const gain = before[order[first]] + after[order[last]] - before[order[last]] - after[order[first]];
    const temperature = 2 * 0.01 ** (move / moves);
    if (gain < temperature * Math.log(chance())) continue;
    for (let i = first, j = last; i < j; i++, j--) [order[i], order[j]] = [order[j], order[i]];
  }
  return order;
}
const tour = anneal(distances, 8_000_000);

// %% shifts
class Shift {
  #route = [depot];
  parcels = 0;
  add(stop) {
    this.#route.push(stop);
    this.parcels += stop.parcels;
  }
  get km() {
    return this.#route.reduce((sum, stop, at) => sum + distance(stop, this.#route[at + 1] ?? depot), 0);
  }
  get hours() {
    return this.km / 40 + this.parcels / 60;
  }
}
const shifts = [new Shift()];
for (const index of tour.slice(1)) {
  if (shifts.at(-1).hours > 7.5) shifts.push(new Shift());
  shifts.at(-1).add(stops[index]);
}

// %% costs
const costs = shifts.map((shift) => ({ fuel: shift.km * rates.fuelPerKm, wages: shift.hours * rates.wagePerHour }));
const total = costs.reduce((sum, cost) => sum + cost.fuel + cost.wages, 0);

// %% report
const parcels = shifts.reduce((sum, shift) => sum + shift.parcels, 0);
const driven = shifts.reduce((sum, shift) => sum + shift.km, 0);
console.log(`${parcels} parcels in ${shifts.length} shifts, ${driven.toFixed(0)} km`);
console.log(`${total.toFixed(2)} in all, ${(total / parcels).toFixed(2)} a parcel`);
