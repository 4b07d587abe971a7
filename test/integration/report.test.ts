import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { makeFolder, programOf } from "../cli/support.ts";
import { LARGE, SMALL } from "../report/programs.ts";

const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"],
});
afterAll(() => browser.close());

async function openReport(program, { before = [], title = [], ...options } = {} as Record<string, never>) {
  const { esg, root } = makeFolder({ "steps.js": program });
  await esg("run", "steps.js");
  if (before.length > 0) await esg(...before);
  expect(await esg("report", "-o", "r.html", ...title)).toMatchObject({ code: 0 });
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
    page,
    panel,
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
  const { page, heading, style } = await openReport(SMALL, { colorScheme: "dark" });
  const after = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    return heading();
  };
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
  const { page, panel, heading, section } = await openReport(program, { before: ["fix"], title: ["--title", markup] });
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
