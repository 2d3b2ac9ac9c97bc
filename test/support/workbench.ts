import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium, type Page } from "playwright-core";
import { electronRuntime, madeOnce, PROJECT } from "./tools";
import { until } from "./until";
import type { World } from "./world";

const BROWSER_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
const SETTINGS = {
  "terminal.integrated.gpuAcceleration": "off",
  "chat.disableAIFeatures": true,
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.tips.enabled": false,
  "extensions.ignoreRecommendations": true,
  "window.menuStyle": "custom",
  // No test needs these, and they take the cores from the agents.
  "workbench.reduceMotion": "on",
  "editor.cursorBlinking": "solid",
  "editor.minimap.enabled": false,
  "remote.autoForwardPorts": false,
};

/** A real VS Code, served by code-server on Electron in a world and shown in Chromium. */
export class Workbench {
  private constructor(
    readonly world: World,
    readonly url: string,
    readonly page: Page,
    private readonly server: ChildProcess,
  ) {}

  /** With `install`, the packaged VSIX is installed first. */
  static async start(world: World, { install = true, trusted = true, withTypeScript = false, settings = {} } = {}) {
    const { program, env: asNode } = electronRuntime();
    const profile = join(world.root, "editor");
    world.write(join(profile, "data/User/settings.json"), JSON.stringify({ ...SETTINGS, ...settings }));
    const inProfile = (folder: string) => [
      process.env[withTypeScript ? "HANDBELL_TEST_EDITOR_WITH_TYPESCRIPT" : "HANDBELL_TEST_EDITOR"],
      ...["--user-data-dir", join(folder, "data"), "--extensions-dir", join(folder, "extensions")],
    ];
    const env = { ...world.env, ...asNode, EXTENSIONS_GALLERY: "{}" };
    if (install) {
      const installed = madeOnce("editor", (folder) =>
        execFileSync(program, [...inProfile(folder), "--install-extension", process.env.HANDBELL_TEST_VSIX], { env }),
      );
      cpSync(join(installed, "extensions"), join(profile, "extensions"), { recursive: true });
    }
    // So that a hub which the test starts first is on Electron too.
    world.runtime = electronRuntime();
    const flags = ["--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check"];
    const server = spawn(
      program,
      [...inProfile(profile), ...flags, ...(trusted ? ["--disable-workspace-trust"] : [])],
      {
        env,
        stdio: ["ignore", "pipe", "ignore"],
      },
    );
    let url: string;
    createInterface(server.stdout).on("line", (line) => {
      url ??= /HTTP server listening on (\S+)/.exec(line)?.[1];
    });
    const browser = await chromium.launch({ executablePath: process.env.HANDBELL_CHROMIUM, args: BROWSER_FLAGS });
    world.onDispose(() => browser.close());
    const page = await (
      await browser.newContext({
        viewport: { width: 1400, height: 860 },
        permissions: ["clipboard-read", "clipboard-write"],
      })
    ).newPage();
    page.setDefaultTimeout(60_000);
    page.on("dialog", (dialog) => dialog.accept());
    const editor = new Workbench(world, await until("code-server to listen", () => url), page, server);
    world.troubleSources.push(() => editor.troubleInLogs());
    return editor;
  }

  async open(query: Record<string, string> = {}) {
    await this.page.goto(`${this.url}?${new URLSearchParams({ folder: this.world.project, ...query })}`);
    await this.page.locator(".monaco-workbench .part.statusbar").waitFor();
  }

  /** Unlike the browser's own reload, this one first saves which tabs and views are open. */
  async reload() {
    await Promise.all([this.page.waitForEvent("load"), this.command("Developer: Reload Window")]);
  }

  async close() {
    await this.page.close();
    this.server.kill();
  }

  /** Replaces those set before. */
  setMachineSettings(settings: object) {
    this.world.write(join(this.world.root, "editor/data/Machine/settings.json"), JSON.stringify(settings));
  }

  async hubIsGiven(value: string) {
    const config = join(this.world.stateFolder, "config.json");
    await until("the setting to reach the hub", () => this.world.read(config)?.includes(value));
  }

  async declineToConnect() {
    await this.toast("Connect your agents").getByRole("button", { name: "Not Now" }).click();
  }

  /** Clicks the whole item, since a badge covers the middle of its icon. */
  async openView(name: string) {
    await this.page.locator(`.activitybar .action-item:has(.action-label[aria-label^="${name}"])`).click();
  }

  openHandbell() {
    return this.openView("Handbell");
  }

  async widenSidebar(width: number) {
    const { x, y, width: present } = await this.page.locator(".part.sidebar").boundingBox();
    await this.page.mouse.move(x + present, y + 300);
    await this.page.mouse.down();
    await this.page.mouse.move(x + width, y + 300);
    await this.page.mouse.up();
  }

  async openFile(name: string) {
    await this.page.locator(".command-center-center").first().click();
    // The opening list has recent files too, and would be replaced under the click.
    const openingList = this.page.locator(".quick-input-list").getByText("Show and Run Commands");
    await openingList.waitFor();
    await this.page.locator(".quick-input-widget input").fill(name);
    await openingList.waitFor({ state: "hidden" });
    // Whole, since a document about a file has a name that begins with the file's.
    const label = new RegExp(`^${basename(name).replaceAll(".", "\\.")}$`);
    await this.pick(label);
    await this.page.locator(".tab.active .label-name", { hasText: label }).waitFor();
  }

  /** `variant` answers a command that asks which of its variants is meant. */
  async command(title: string, variant?: string | RegExp) {
    await this.page.locator(".command-center-center").first().click();
    await this.page.locator(".quick-input-widget input").fill(`>${title}`);
    await this.pick(title);
    if (variant) await this.pick(variant);
  }

  async pick(label: string | RegExp) {
    await this.page
      .locator(".quick-input-list .monaco-list-row:visible", {
        has: this.page.locator(".label-name", { hasText: label }),
      })
      .first()
      .click();
  }

  async type(prompt: string | RegExp, text: string) {
    await this.page.locator(".quick-input-message", { hasText: prompt }).waitFor();
    await this.page.locator(".quick-input-widget input").fill(text);
    await this.page.keyboard.press("Enter");
  }

  row(text: string | RegExp) {
    return this.page.locator(".sidebar .monaco-list-row", { hasText: text });
  }

  /** The change that gives a row its button may also move it, and so from under the pointer. */
  async rowAction(text: string | RegExp, action: string) {
    await this.row(text).getByRole("button", { name: action, includeHidden: true }).waitFor({ state: "attached" });
    await this.row(text).hover();
    await this.row(text).getByRole("button", { name: action }).click();
  }

  /** Without the focus that a click gives: a tree that has just had it takes it back when it redraws, which closes a menu. */
  async rowMenu(text: string | RegExp, action: string) {
    await this.row(text).hover();
    await this.page.evaluate(async () => {
      (document.activeElement as HTMLElement).blur();
      // The tree learns of that in a timer.
      await new Promise((resolve) => setTimeout(resolve));
    });
    const { x, y } = await this.page.locator(".part.sidebar").boundingBox();
    await this.row(text).dispatchEvent("contextmenu", { button: 2, clientX: x + 50, clientY: y + 10 });
    await this.menuItem(action);
  }

  /** By the keyboard, since a menu ignores the mouse for a moment after it opens. */
  async menuItem(name: string) {
    await this.page.getByRole("menuitem", { name }).hover();
    await this.page.keyboard.press("Enter");
  }

  button(name: string) {
    return this.page.getByRole("button", { name, exact: true });
  }

  clearToasts() {
    return this.command("Notifications: Clear All Notifications");
  }

  lens(text: string) {
    return this.page.locator(".codelens-decoration a", { hasText: text });
  }

  toast(text: string | RegExp) {
    return this.page.locator(".notification-toast", { hasText: text });
  }

  dialog(text: string | RegExp) {
    return this.page.locator(".monaco-dialog-box", { hasText: text });
  }

  get status() {
    return this.page.locator('.statusbar-item[id*="handbell.status"]');
  }

  get terminal() {
    return this.page.locator(".terminal-wrapper.active .xterm-rows");
  }

  terminalShows(text: string | RegExp) {
    return this.terminal.filter({ hasText: text }).waitFor();
  }

  editorShows(text: string | RegExp) {
    return this.page.locator(".editor-instance .view-lines", { hasText: text }).waitFor();
  }

  /** As when the user goes to another application, or comes back. */
  setFocused(focused: boolean) {
    // VS Code ignores a focus event if an element has taken the focus meanwhile, but always looks again at the second.
    return this.page.evaluate(`document.hasFocus = () => ${focused};
      window.dispatchEvent(new Event("${focused ? "focus" : "blur"}"));
      document.dispatchEvent(new Event("visibilitychange"))`);
  }

  extensionLog() {
    return this.logsNamed("Handbell.log");
  }

  /** The extension's own warnings and errors, and those of its host that come from its code. */
  private troubleInLogs() {
    const troubleIn = (log: string) =>
      log.split(/\n(?=\d{4}-)/).filter((entry) => /^\S+ \S+ \[(warning|error)\]/.test(entry));
    const ofHost = troubleIn(this.logsNamed("remoteexthost.log")).filter((entry) =>
      /handbell\.|dist.extension\.js/i.test(entry),
    );
    return [...troubleIn(this.extensionLog()), ...ofHost];
  }

  private logsNamed(name: string) {
    const logs = join(this.world.root, "editor/data/logs");
    const paths = existsSync(logs) ? readdirSync(logs, { recursive: true, encoding: "utf8" }) : [];
    return paths
      .filter((path) => path.endsWith(name))
      .map((path) => readFileSync(join(logs, path), "utf8"))
      .join("");
  }

  /** Kept in test-results/, to be looked at. */
  async screenshot(name: string) {
    mkdirSync(join(PROJECT, "test-results"), { recursive: true });
    await this.page.screenshot({ path: join(PROJECT, "test-results", `${name.replace(/\W+/g, "-")}.png`) });
  }
}
