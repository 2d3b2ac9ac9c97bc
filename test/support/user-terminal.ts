import { setTimeout as delay } from "node:timers/promises";
import { type IPty, spawn } from "node-pty";
import { VirtualScreen } from "../../src/keeper/virtual-screen";
import { until } from "./until";

/** Agents take keys that follow each other faster than this for a paste. */
const KEY_GAP_MS = 400;

/** A terminal that a person has open, outside Handbell. */
export class UserTerminal {
  exitCode: number | undefined;
  /** All that the program wrote, escape sequences included. */
  raw = "";
  private readonly pty: IPty;
  private readonly screen: VirtualScreen;

  constructor(program: string, args: string[], options: { cwd: string; env: object; uid?: number; gid?: number }) {
    this.pty = spawn(program, args, { name: "xterm-256color", cols: 110, rows: 34, ...options });
    this.screen = new VirtualScreen({ columns: 110, rows: 34 }, (reply) => this.press(reply));
    this.pty.onData((data) => {
      this.raw += data;
      this.screen.write(data, () => {});
    });
    this.pty.onExit(({ exitCode }) => {
      this.exitCode = exitCode;
    });
  }

  get pid() {
    return this.pty.pid;
  }

  get text() {
    return this.screen.text();
  }

  shows(expected: RegExp | string) {
    const check = () => (typeof expected === "string" ? this.text.includes(expected) : expected.test(this.text));
    return until(`the terminal to show ${expected}`, check, () => this.text);
  }

  press(keys: string) {
    if (this.exitCode === undefined) this.pty.write(keys);
  }

  /** A key pressed at a person's pace. */
  async tap(key: string) {
    await delay(KEY_GAP_MS);
    this.press(key);
  }

  async submit(line: string) {
    const occurrences = () => this.screen.read().lines.join("\n").split(line).length;
    const before = occurrences();
    await this.tap(line);
    await until(
      `"${line}" to be echoed`,
      () => occurrences() > before,
      () => this.text,
    );
    await this.tap("\r");
  }

  resize(columns: number, rows: number) {
    this.screen.resize({ columns, rows });
    this.pty.resize(columns, rows);
  }

  /** As when its window is closed. */
  close() {
    if (this.exitCode === undefined) this.pty.destroy();
  }

  ended() {
    return until(
      "the program to end",
      () => this.exitCode !== undefined,
      () => this.text,
    );
  }
}
