/** One JupyterLab with the kernel installed, and one Chromium to use it with. Neither reaches another host. */
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { vi } from "vitest";
import { executable } from "../../support/cli.ts";
import { writeTree } from "../../support/project.ts";

export const PATIENCE = { timeout: 120_000, interval: 50 };

const SERVER_FLAGS = [
  "--no-browser",
  "--allow-root",
  "--ip=127.0.0.1",
  "--port=0",
  "--expose-app-in-browser",
  "--LabApp.news_url=None",
  "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
  "--LabApp.extension_manager=readonly",
  "--ServerApp.terminals_enabled=False",
  "--ServerApp.jpserver_extensions=jupyter_lsp=False",
];
const BROWSER_FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-quic",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];
const SETTINGS = {
  "apputils-extension/notification": { fetchNews: "false", checkForUpdates: false },
  "extensionmanager-extension/plugin": { enabled: false },
  // A test says when the notebook is saved.
  "docmanager-extension/plugin": { autosave: false },
  "notebook-extension/tracker": { windowingMode: "none" },
};

export async function startLab({ files, flags }) {
  const python = process.env.ESG_TEST_PYTHON;
  if (!python) throw new Error('Run these tests with "npm run test:integration".');
  const home = realpathSync(mkdtempSync(join(tmpdir(), "esg-lab-")));
  const root = join(home, "root");
  writeTree(root, files);
  mkdirSync(join(home, "runtime"));
  for (const [plugin, settings] of Object.entries(SETTINGS)) {
    writeTree(home, { [`config/lab/user-settings/@jupyterlab/${plugin}.jupyterlab-settings`]: settings });
  }
  const token = randomUUID();
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(ESG_|JUPYTER|JPY_)/.test(name))),
    JUPYTER_DATA_DIR: join(home, "data"),
    JUPYTER_CONFIG_DIR: join(home, "config"),
    JUPYTER_RUNTIME_DIR: join(home, "runtime"),
    JUPYTER_TOKEN: token,
    XDG_STATE_HOME: join(home, "state"),
  };
  execFileSync(process.execPath, [executable, "kernel", "install", ...flags], { cwd: root, env });
  const server = spawn(python, ["-m", "jupyterlab", ...SERVER_FLAGS], {
    cwd: root,
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const ended = once(server, "exit");
  let log = "";
  server.stderr.on("data", (text) => {
    log += text;
  });
  let browser;
  async function close() {
    await browser?.close();
    server.kill("SIGTERM");
    await ended;
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }

  try {
    const origin = await vi.waitFor(() => {
      const info = readdirSync(env.JUPYTER_RUNTIME_DIR).find((name) => /^jpserver-\d+\.json$/.test(name));
      if (!info) throw new Error(`JupyterLab has not started:\n${log}`);
      return `http://127.0.0.1:${JSON.parse(readFileSync(join(env.JUPYTER_RUNTIME_DIR, info), "utf8")).port}`;
    }, PATIENCE);
    const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
    browser = await chromium.launch({ executablePath, args: BROWSER_FLAGS, timeout: PATIENCE.timeout });
    const page = await browser.newPage({ viewport: { width: 1200, height: 900 } });
    page.setDefaultTimeout(PATIENCE.timeout);
    const outside = [];
    page.on(
      "request",
      (request) => /^http/.test(request.url()) && !request.url().startsWith(origin) && outside.push(request.url()),
    );
    page.on("dialog", (dialog) => dialog.accept());
    /** Loads the page anew, with no document open. What was not saved is lost. */
    async function load() {
      await page.goto(`${origin}/lab?reset&token=${token}`);
      await page.locator(".jp-Launcher").waitFor();
      await page.evaluate(() => jupyterapp.restored.then(() => {}));
    }
    await load();
    return { root, page, outside, load, close, read: (path) => readFileSync(join(root, path), "utf8") };
  } catch (error) {
    await close();
    throw error;
  }
}
