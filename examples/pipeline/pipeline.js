// Turns orders.csv (made-up data) into a monthly report. In this folder, run either of:
//   esg run pipeline.js --allow-read . --allow-write .
//   node pipeline.js

// %% imports
import { readFileSync, writeFileSync } from "node:fs";
import dayjs from "dayjs";
import customParseFormat from "dayjs/plugin/customParseFormat.js";
import _ from "lodash";
import Papa from "papaparse";
import { z } from "zod";

dayjs.extend(customParseFormat);

// %% schema
const DATE_FORMAT = "DD/MM/YYYY";
const Order = z.object({
  id: z.coerce.number().int(),
  date: z.string().refine((text) => dayjs(text, DATE_FORMAT, true).isValid(), "No such day"),
  region: z.enum(["North", "South", "East", "West"]),
  product: z.string().min(1),
  quantity: z.coerce.number().int().positive(),
  price: z.coerce.number().positive(),
});

// %% load
const rows = Papa.parse(readFileSync("orders.csv", "utf8"), { header: true, skipEmptyLines: true }).data;
console.log(`Read ${rows.length} rows`);

// %% validate
const orders = [];
for (const row of rows) {
  const { data, error } = Order.safeParse(row);
  if (data) orders.push(data);
  else console.log(`Skipped order ${row.id}: ${error.issues[0].path}: ${error.issues[0].message}`);
}

// %% dates
for (const order of orders) order.day = dayjs(order.date, DATE_FORMAT);

// %% group
const months = _(orders)
  .groupBy((order) => order.day.format("MMMM YYYY"))
  .map((group, month) => ({
    month,
    count: group.length,
    revenue: _.sumBy(group, (order) => order.quantity * order.price),
    busiest: _.maxBy(Object.entries(_.countBy(group, "region")), 1)[0],
  }))
  .value();

// %% report
const report = [
  "| Month | Orders | Revenue | Busiest region |",
  "| --- | --- | --- | --- |",
  ...months.map(({ month, count, revenue, busiest }) => `| ${month} | ${count} | ${revenue.toFixed(2)} | ${busiest} |`),
].join("\n");
writeFileSync("report.md", `${report}\n`);
console.log(report);
