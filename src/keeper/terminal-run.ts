import { constants } from "node:os";
import { type IPty, spawn } from "node-pty";
import { Emitter } from "../platform/events";
import { poll } from "../platform/scheduling";
import type { TerminalSize } from "../protocol/fields";
import type { Command, Screen } from "./messages";
import type { Run, RunEnd } from "./run";
import { holdsAnswer, kindOfAnswer, TerminalQueries } from "./terminal-queries";
import { VirtualScreen } from "./virtual-screen";

/** How far the agent may get ahead of the screen before it is made to wait. */
const MAX_UNDRAWN_CHARACTERS = 1024 * 1024;
const START_TIMEOUT_MS = 10_000;
/** What a terminal sends by itself: focus and mouse reports, and answers to queries. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are terminal sequences
const NOT_TYPED = /\x1b(\[[IO]|\[<[\d;]+[Mm]|\[[?>]?[\d;]*\$?[cnRty]|\[\?\d*u|[\]P][^\x07\x1b]*(\x07|\x1b\\))/g;

/** An agent in a pseudo-terminal. */
export class TerminalRun implements Run {
  readonly pid: Promise<number | undefined>;
  readonly ended: Promise<RunEnd>;
  private readonly drawing = new Emitter();
  readonly onDrawn = this.drawing.on;
  private readonly pty: IPty;
  private readonly virtual: VirtualScreen;
  private readonly viewers = new Set<(data: string) => void>();
  private readonly queries = new TerminalQueries((answer) => this.write(answer));
  private running = true;
  private undrawn = 0;
  private keystrokes = 0;

  constructor({ program, args, cwd, env }: Command, size: TerminalSize) {
    this.pty = spawn(program, args, { name: "xterm-256color", cols: size.columns, rows: size.rows, cwd, env });
    // On Windows the program is started a moment later, and until then its pid is 0.
    this.pid = poll(() => this.pty.pid > 0 || !this.running, START_TIMEOUT_MS).then(() => this.pty.pid || undefined);
    this.virtual = new VirtualScreen(size, (answer) => {
      const kind = kindOfAnswer(answer);
      if (this.viewers.size === 0) this.write(answer);
      else if (kind) this.queries.expect(kind, answer);
    });
    this.virtual.onUnansweredQuery((kind) => this.queries.expect(kind));
    this.pty.onData((data) => this.show(data));
    this.ended = new Promise((resolve) => {
      this.pty.onExit(async ({ exitCode, signal }) => {
        this.running = false;
        await this.virtual.drawn();
        const name = Object.entries(constants.signals).find(([, number]) => number === signal)?.[0];
        resolve(name ? { code: null, signal: name } : { code: exitCode, signal: null });
      });
    });
  }

  /** The viewer gets the screen so far, then all later output. Returns the function that detaches it. */
  attach(viewer: (data: string) => void): () => void {
    // Output that arrives while earlier output is still being drawn belongs after the replay.
    let waiting: string[] | undefined = [];
    const relay = (data: string) => (waiting ? waiting.push(data) : viewer(data));
    this.viewers.add(relay);
    this.virtual.write("", () => {
      viewer(this.virtual.replay() + waiting?.join(""));
      waiting = undefined;
    });
    return () => this.viewers.delete(relay);
  }

  resize(size: TerminalSize): void {
    this.virtual.resize(size);
    if (this.running) this.pty.resize(size.columns, size.rows);
  }

  input(data: string): void {
    if (data.replace(NOT_TYPED, "") !== "") this.keystrokes++;
    if (!holdsAnswer(data)) this.write(data);
    // A quick viewer answers before this screen has come to the question.
    else this.virtual.write("", () => this.write(this.queries.withoutStaleAnswers(data)));
  }

  type(data: string, keystrokes = this.keystrokes): boolean {
    if (keystrokes === this.keystrokes) this.write(data);
    return keystrokes === this.keystrokes;
  }

  async screen(): Promise<Screen> {
    await this.virtual.drawn();
    return { ...this.virtual.read(), keystrokes: this.keystrokes, viewers: this.viewers.size };
  }

  async text(): Promise<string> {
    await this.virtual.drawn();
    return this.virtual.text();
  }

  private write(data: string): void {
    if (this.running && data !== "") this.pty.write(data);
  }

  private show(data: string): void {
    for (const viewer of this.viewers) viewer(data);
    this.undrawn += data.length;
    if (this.undrawn > MAX_UNDRAWN_CHARACTERS) this.pty.pause();
    this.virtual.write(data, () => {
      this.undrawn -= data.length;
      if (this.undrawn === 0) this.pty.resume();
      this.drawing.fire();
    });
  }
}
