import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { makeFolder, programOf } from "../support/cli.ts";
import { LARGE, SMALL } from "../support/report-programs.ts";

const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"],
});
afterAll(() => browser.close());

async function openReport(program, { before, tools, title = [], ...options } = {} as Record<string, never>) {
  const folder = makeFolder({ "steps.js": program, ...(tools && { "tools.mjs": tools }) });
  const { esg, root } = folder;
  await esg("run", "steps.js", ...(tools ? ["--tools", "tools.mjs"] : []));
  await before?.(folder);
  const writePage = async () => expect(await esg("report", "-o", "r.html", ...title)).toMatchObject({ code: 0 });
  await writePage();
  const page = await browser.newPage({ viewport: { width: 1400, height: 860 }, ...options });
  const url = pathToFileURL(join(root, "r.html")).href;
  const trouble = [];
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("request", (request) => request.url().startsWith(url) || trouble.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(trouble).toEqual([]);
  });
  await page.goto(url);
  const panel = page.locator("article:visible");
  return {
    ...folder,
    page,
    panel,
    url,
    async renew() {
      await writePage();
      await page.reload();
    },
    async press(...keys) {
      for (const key of keys) await page.keyboard.press(key);
      return panel.locator("h2").textContent();
    },
    heading: () => panel.locator("h2").textContent(),
    section: (name) => panel.locator(`section:has(h3:text-is("${name}"))`).textContent(),
    node: (id) => page.locator(`.node:has(.name:text-is("${id}"))`),
    style: (selector, name) => page.$eval(selector, (element, key) => getComputedStyle(element)[key], name),
  };
}

test("it opens on the failure, and a click shows any other step", async () => {
  const { page, panel, heading, section, node, style } = await openReport(SMALL);
  expect(await heading()).toBe("lines");
  expect(await panel.locator(".marked").textContent()).toContain("order.totl");
  expect(await section("Diagnosis")).toContain("Did you mean total?");
  const fills = await Promise.all(["fresh", "failed", "blocked"].map((state) => style(`.node.${state} rect`, "fill")));
  expect(new Set(fills).size).toBe(3);
  expect(await style("path.edge.read", "strokeDasharray")).toBe("none");
  expect(await style("path.edge.mutation", "strokeDasharray")).not.toBe("none");
  expect(await page.locator('g.mutation[data-from="2"][data-to="3"] text').textContent()).toBe("orders");

  await node("load").click();
  expect(await section("Output")).toContain("Read 3 orders");
  expect(await section("Writes")).toContain("region: 'North'");
  expect(await panel.locator("dl").first().textContent()).toMatch(/Ran because.*Took.*\d m?s/);
  await panel.getByRole("link", { name: "largest" }).click();
  expect(await section("Value")).toContain("144.00 EUR");
  await page.goBack();
  await expect.poll(heading).toBe("load");
  await page.reload();
  expect(await heading()).toBe("load");
});

test("it works by keyboard alone, in light and dark", async () => {
  const { page, press: after, style } = await openReport(SMALL, { colorScheme: "dark" });
  expect(await after("ArrowDown")).toBe("check");
  expect(await after("ArrowLeft", "ArrowLeft")).toBe("group");
  expect(await after("Home", "ArrowRight")).toBe("price");
  expect(await after("n")).toBe("lines");
  expect(await after("/", ..."groupBy", "Enter")).toBe("group");
  expect(await page.locator("#steps a:visible").count()).toBe(1);
  expect(await after("Escape", "Escape")).toBe("Choose a step");
  expect(await page.locator('#steps a[tabindex="0"]').count()).toBe(1);

  expect(await style("body", "backgroundColor")).toBe("rgb(22, 25, 31)");
  await page.locator("#theme").press("Enter");
  expect(await style("body", "backgroundColor")).toBe("rgb(255, 255, 255)");
});

test("HTML in ids, code, output, values, errors, patches and the title stays text", async () => {
  const markup = `</title></pre></script><!--<img src="x" onerror='document.title=1'><script>document.title=1</script>&amp;`;
  const id = `<b>"one"</b> & 'two'`;
  const source = `const text = \`${markup}\`\nconsole.log("\\n" + text)\ntext`;
  const program = programOf({ [id]: source, mended: `txet // ${markup}`, fails: "throw new Error(text)" });
  const { page, panel, heading, section } = await openReport(program, {
    before: ({ esg }) => esg("fix"),
    title: ["--title", markup],
  });
  expect(await panel.locator(".error").textContent()).toBe(`Error: ${markup}`);
  await page.keyboard.press("ArrowUp");
  expect(await section("Patches")).toContain("kept");
  expect(await panel.locator(".added").textContent()).toBe(`+text // ${markup}\n`);
  await page.locator(".node").first().click();
  expect(await heading()).toBe(id);
  expect(await section("Code")).toBe(`Code${source}\n`);
  expect(await section("Output")).toBe(`Output\n${markup}\n`);
  expect(await page.title()).toBe(`${markup} · esg report`);
  expect([await page.locator("img").count(), await page.locator("script").count()]).toEqual([0, 1]);
});

test("at 200 steps the text is legible, the failure is in view, and long edges show on selection", async () => {
  const { page, node, heading } = await openReport(LARGE);
  expect(await page.locator(".node").count()).toBe(200);
  const frame = await page.locator("#viewport").boundingBox();
  const isInView = async (id) => {
    const { x, y, width, height } = await node(id).boundingBox();
    return x >= frame.x && y >= frame.y && x + width <= frame.x + frame.width && y + height <= frame.y + frame.height;
  };
  expect(await isInView(await heading())).toBe(true);
  expect((await node("staff_34").locator(".name").boundingBox()).height).toBeGreaterThan(10);
  const spilling = await page.$$eval(".node", (nodes) =>
    nodes
      .filter((each) => each.getBBox().width > each.querySelector("rect").getBBox().width + 1)
      .map((each) => each.textContent),
  );
  expect(spilling).toEqual([]);

  await page.keyboard.press("Home");
  expect(await isInView("config")).toBe(true);
  expect(await page.locator("path.implied:visible").count()).toBeGreaterThan(50);
  await page.mouse.move(frame.x + 300, frame.y + 600);
  await page.mouse.down();
  await page.mouse.move(frame.x + 300, frame.y + 100, { steps: 4 });
  await page.mouse.up();
  expect([await isInView("config"), await heading()]).toEqual([false, "config"]);
  await page.getByRole("button", { name: "Fit" }).click();
  expect([await isInView("config"), await isInView("sales_39")]).toEqual([true, true]);
  await page.getByRole("button", { name: /blocked/ }).click();
  expect(await page.locator("#found").textContent()).toBe("6 of 200 steps");
  expect(await page.locator("path.implied:visible").count()).toBeLessThan(3);
});

test("an empty program makes a page too", async () => {
  const { page } = await openReport("// Nothing yet\n");
  await page.keyboard.press("ArrowDown");
  expect(await page.locator("main").textContent()).toBe("This program has no steps.");
});

test("a failure from before an edit is shown as that, even where the edit mends it", async () => {
  const steps = {
    load: "const rows = [{ cost: 5 }]",
    total: "rows[0].price.toFixed()",
    first: "rows[0].price.toFixed(1)",
    own: "nope",
    other: "const o = {}; o.a.b",
  };
  const { page, panel, press, json } = await openReport(programOf(steps), {
    before: ({ write }) =>
      write({ "steps.js": programOf({ ...steps, load: "const rows = [{ price: 7 }]", own: "1" }) }),
  });
  const states = await page.$$eval("#steps a", (rows) => rows.map((row) => row.className));
  expect(states).toEqual(["stale", "failed", "failed", "stale", "failed"]);
  expect((await json("status")).steps.map(({ state }) => state)).toEqual(states);
  const told = async () => (await panel.locator(".note, h3:text-is('Diagnosis')").allTextContents()).join();
  expect(await told()).toMatch(/^This failure is from before load was edited\. [^,]*$/);
  expect(await panel.locator(".error.outdated").textContent()).toContain("reading 'toFixed'");
  expect(await press("ArrowDown", "ArrowDown")).toBe("own");
  expect([await told(), await panel.locator(".marked").count()]).toEqual([
    expect.stringContaining("before this step was edited"),
    0,
  ]);
  expect([await press("ArrowDown"), await told()]).toEqual(["other", "Diagnosis"]);
});

test("long text wraps and keeps its end, and lines are numbered as in the terminal", async () => {
  const { esg, page, panel, press } = await openReport(
    programOf({
      many: 'for (let n = 0; n < 5000; n++) console.log(`line ${n} `.padEnd(60, "."))\nconsole.log("FINAL RESULT: 42")',
      wide: `console.log("x".repeat(5000))${"\n// padding".repeat(20)}`,
      helper: "function check(row) {\n  throw new Error('long'.repeat(500))\n}",
      fails: "1\n2\n3\n4\ncheck({})",
    }),
  );
  const [place] = /steps\.js:35:\d+/.exec((await esg("run")).stdout);
  expect(await panel.locator(".location").textContent()).toBe(`at ${place}`);
  expect(await panel.locator(".marked").evaluate((line) => getComputedStyle(line, "::before").content)).toBe('"35"');
  expect(await panel.locator("dt:text-is('Thrown in') + dd").textContent()).toContain("helper, at steps.js:28");
  expect(await panel.locator("details").textContent()).toMatch(/at check \(steps\.js:28:\d+\)/);
  expect(await page.locator("#details").evaluate((box) => box.scrollWidth - box.clientWidth)).toBe(0);

  const output = panel.locator(".output");
  await press("Home");
  expect(await output.textContent()).toMatch(/^line 0 .*\nFINAL RESULT: 42\n$/s);
  expect(await output.evaluate((pre) => pre.scrollHeight - pre.scrollTop - pre.clientHeight)).toBeLessThan(2);
  await press("ArrowDown");
  for (const box of [output, page.locator("#details")]) {
    expect(await box.evaluate((element) => element.scrollWidth - element.clientWidth)).toBe(0);
  }
});

test("a typed link selects its step, or says that there is none", async () => {
  const ids = ["load:orders", "in/out", "a+b&c=d", "50% off", "größe #2"];
  const { page, url, heading } = await openReport(programOf(Object.fromEntries(ids.map((id) => [id, "1"]))));
  for (const spell of [String, encodeURIComponent]) {
    for (const id of ids) {
      await page.goto(`${url}#step=${spell(id)}`);
      await expect.poll(heading).toBe(id);
    }
  }
  await page.goto(`${url}#step=<b>gone`);
  await page.reload();
  expect(await page.locator("#hint").textContent()).toBe('There is no step "<b>gone" in this report.');
});

test("a patched step is marked until the patch is undone", async () => {
  const program = programOf({ rows: "const rows = [1]", start: "const n = 0", add: "n += rows.length" });
  const { esg, page, panel, press, renew } = await openReport(program, { before: ({ esg }) => esg("fix") });
  const marked = () => page.locator("#steps a:has(.patched) .id, .node:has(.patched) .name").allTextContents();
  const verdict = () => panel.locator(".patch .tag").textContent();
  expect(await marked()).toEqual(["start", "start"]);
  expect([await press("End"), await verdict()]).toEqual(["add", "kept"]);
  expect([await press("ArrowUp"), await verdict()]).toEqual(["start", "kept"]);
  await esg("undo");
  await renew();
  expect([await marked(), await verdict()]).toEqual([[], "undone"]);
});

test("search puts the step that defines a name first, and marks the matches", async () => {
  const { page, press } = await openReport(
    programOf({
      cap: "const subtotalCap = 9",
      label: 'console.log("The total follows")',
      sum: "const total = Math.min(4, subtotalCap)",
    }),
  );
  const listed = () => page.locator("#steps a:visible .id").allTextContents();
  const marks = () => page.evaluate(() => [...CSS.highlights.get("match")].map(String));
  expect(await press("/", ..."total", "Enter")).toBe("sum");
  expect([await listed(), await marks()]).toEqual([
    ["sum", "label", "cap"],
    ["total", "total"],
  ]);
  expect([await press("ArrowDown"), await press("ArrowDown"), await press("ArrowUp")]).toEqual([
    "label",
    "cap",
    "label",
  ]);
  expect(await press("/", ..."T TOTAL = math.min(4", "Enter")).toBe("sum");
  expect(await marks()).toEqual(["t total = Math.min(4"]);
  await press("Escape");
  expect([await listed(), await marks()]).toEqual([["cap", "label", "sum"], []]);
});

test("the keys reach each of six readers, and come back the way they went", async () => {
  const readers = ["r1", "r2", "r3", "r4", "r5", "r6"];
  const steps = {
    source: "const a = 1",
    other: "const b = 2",
    ...Object.fromEntries(readers.map((id) => [id, `const ${id} = a + b`])),
  };
  const { page, press } = await openReport(programOf({ ...steps, end: "r6" }));
  for (const key of ["ArrowRight", "Shift+ArrowDown"]) {
    const reached = [await press("Home", "ArrowRight")];
    while (reached.length < 6) reached.push(await press(key));
    expect(reached).toEqual(readers);
    expect(await page.locator("#hint").textContent()).toContain("Reader 6 of 6 of source");
    expect([await press("ArrowRight"), await press("ArrowLeft"), await press("ArrowLeft")]).toEqual([
      "end",
      "r6",
      "source",
    ]);
  }
  expect([
    await press("End", "ArrowLeft", "ArrowLeft"),
    await press("Shift+ArrowUp"),
    await press("ArrowRight"),
  ]).toEqual(["other", "source", "r6"]);
});

test("a step's calls are listed, and a held step waits with a command that works", async () => {
  const steps = {
    load: "const rate = await tools.rate('<b>EUR')",
    pay: "const receipt = await tools.pay(rate)",
    thank: "console.log(receipt)",
  };
  const { esg, page, panel, press, heading, section, renew, style } = await openReport(programOf(steps), {
    tools: `export const tools = {
      rate: { effect: "read", run: () => 2 },
      mail: () => "sent",
      pay: { effect: "once", approval: true, run: () => "r1" },
    }`,
    async before({ write, esg }) {
      write({ "steps.js": programOf({ ...steps, load: `${steps.load}; await tools.mail("ada")` }) });
      await esg("run");
    },
  });
  const states = () => page.locator("#states button").allTextContents();
  expect([await heading(), await states()]).toEqual(["pay", ["✓ 1 up to date", "‖ 1 waiting", "⊘ 1 blocked"]]);
  expect(await panel.locator(".note").textContent()).toBe("tools.pay(2) needs a person's approval.");
  expect(await page.locator(".error, .failed, h3:text-is('Diagnosis')").count()).toBe(0);
  expect(await style(".node.waiting rect", "fill")).not.toBe(await style(".node.fresh rect", "fill"));
  const [program, ...approval] = (await panel.locator(".next code").first().textContent()).split(" ");

  expect(await press("Home")).toBe("load");
  expect(await panel.locator(".call").allTextContents()).toEqual([
    expect.stringMatching(/^from the record tools\.rate\(.<b>EUR.\)\n.* read .* old when the step ran\s*$/),
    expect.stringMatching(/^made tools\.mail\(.ada.\)\n.* action .* UTC\s*$/),
  ]);

  expect([program, approval[0], (await esg(...approval)).code]).toEqual(["esg", "approve", 0]);
  await renew();
  expect([await press("n"), await panel.locator(".next").textContent()]).toEqual([
    "pay",
    "It has been approved since. esg run goes on.",
  ]);
  await esg("run");
  await renew();
  expect([await states(), await section("Calls")]).toEqual([
    ["✓ 3 up to date"],
    expect.stringContaining("made tools.pay(2)"),
  ]);
});
