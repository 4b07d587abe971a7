/** The tools that the broken programs call. */
import { z } from "zod";

const users = [
  { id: 1, name: "Asha Rao", email: "Asha@example.com", team: "platform", active: true, passwordHash: "x1" },
  { id: 2, name: "Ben Ito", email: "ben@example.org", team: "design", active: true, passwordHash: "x2" },
  { id: 3, name: "Cleo Marsh", email: "cleo@example.com", team: "platform", active: false, passwordHash: "x3" },
];
const orders = [
  { id: "o1", userId: 1, region: "north", status: "paid", amount: 40 },
  { id: "o2", userId: 2, region: "north", status: "open", amount: 15.5 },
  { id: "o3", userId: 1, region: "south", status: "paid", amount: 99 },
  { id: "o4", userId: 3, region: "north", status: "open", amount: 7 },
];
const products = [
  { title: "Kettle", cost: 24.9, stock: 3 },
  { title: "Mug", cost: 6, stock: 41 },
  { title: "Teapot", cost: 31.25, stock: 0 },
];
const rates: Record<string, number> = { USD: 1, EUR: 0.92 };

export const tools = {
  listUsers: { effect: "read", description: "All users", run: () => users },
  listProducts: { effect: "read", description: "The catalogue", run: () => products },
  listOrders: {
    effect: "read",
    description: "Orders, in one region or in all",
    input: z.object({ region: z.string().optional() }),
    run: ({ region }: { region?: string }) => orders.filter((order) => !region || order.region === region),
  },
  exchangeRate: {
    effect: "read",
    description: "The rate between two ISO 4217 currencies",
    input: z.object({ from: z.string(), to: z.string() }),
    run({ from, to }: { from: string; to: string }) {
      const [base, quoted] = [rates[from], rates[to]];
      if (!base || !quoted) throw new Error(`Unknown currency ${base ? to : from}`);
      return quoted / base;
    },
  },
  forecast: {
    effect: "read",
    description: "A city's weather for the next days",
    input: z.object({ city: z.string() }),
    run: ({ city }: { city: string }) => ({
      status: 200,
      data: { city, days: [0, 1, 2].map((day) => ({ day, high: (city.charCodeAt(0) % 20) + 8 + day })) },
    }),
  },
  getConfig: {
    effect: "read",
    description: "The service's settings",
    run: () => ({ status: 200, body: '{"verbose":true,"port":9000}' }),
  },
} as const;
