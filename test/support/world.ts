import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { ESCAPE_TWICE } from "../../src/agents/keystrokes";
import { isRunning, processes } from "../../src/platform/processes";
import { StateFolder } from "../../src/platform/state-folder";
import { shellQuote } from "../../src/platform/text";
import { ConnectionLost, Peer } from "../../src/protocol/peer";
import type { Rig } from "./rigs/rig";
import { ScriptedModel } from "./scripted-model";
import { commandOf, spellingsOf, systemOf } from "./system";
import { SCRATCH, type Tools, toolsFor } from "./tools";
import { until } from "./until";
import { UserTerminal } from "./user-terminal";

interface RunOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: string;
}

/** One user's machine: a scratch home, a clean environment, and real agents whose models are scripted. */
export class World {
  readonly root = mkdtempSync(join(SCRATCH, "handbell-"));
  readonly home = join(this.root, "home");
  readonly project = join(this.home, "project");
  readonly stateFolder = join(this.home, ".handbell");
  readonly models: Record<string, ScriptedModel> = {};
  readonly env: Record<string, string>;
  /** What runs the command, and so the hub, keepers and hooks. */
  runtime: { program: string; env?: Record<string, string> };
  /** Further logs, such as an editor's, as their lines that tell of trouble. */
  readonly troubleSources: (() => string[])[] = [];
  private readonly expectedInLogs = [/\] Hub \S+ started$/];
  private readonly closers: (() => unknown)[] = [];

  private constructor(
    readonly rigs: Rig[],
    readonly tools: Tools,
  ) {
    this.runtime = { program: tools.node };
    const TMPDIR = join(this.root, "tmp");
    const system = systemOf(this.home, TMPDIR);
    const agentBin = rigs.some(({ isMock }) => isMock) ? join(this.root, "mock") : tools.agentBin;
    this.env = {
      ...system.env,
      HOME: this.home,
      TMPDIR,
      PATH: [agentBin, dirname(tools.node), ...system.path].join(delimiter),
      TERM: "xterm-256color",
      LANG: "C.UTF-8",
      ...(tools.compileCache && { NODE_COMPILE_CACHE: tools.compileCache }),
    };
  }

  static async create(...rigs: Rig[]) {
    const world = new World(rigs, toolsFor(rigs.length === 1 ? rigs[0].unprivilegedPackage : undefined));
    const { TMPDIR, APPDATA, LOCALAPPDATA } = world.env;
    for (const folder of [world.project, TMPDIR, APPDATA, LOCALAPPDATA].filter(Boolean))
      mkdirSync(folder, { recursive: true });
    const trusted = spellingsOf(world.project);
    for (const rig of rigs) {
      const model = await ScriptedModel.start(rig.wire);
      world.models[rig.agent] = model;
      world.onDispose(() => model.close());
      Object.assign(world.env, rig.configure({ home: world.home, trusted, modelUrl: model.url }));
    }
    // An editor takes its PATH from a login shell, and the system's profile resets that.
    world.write(join(world.home, ".profile"), `export PATH=${shellQuote(world.env.PATH)}\n`);
    return world;
  }

  /** The first agent's. */
  get model() {
    return this.models[this.rigs[0].agent];
  }

  onDispose(closer: () => unknown) {
    this.closers.unshift(closer);
  }

  /** Gives the files that a test has made to the user whom it runs as. */
  handOver() {
    const { user } = this.tools;
    if (user) execFileSync("chown", ["-Rhf", `${user.uid}:${user.gid}`, this.root]);
  }

  /** Paths are from the project. */
  write(path: string, content: string | Buffer) {
    const absolute = resolve(this.project, path);
    mkdirSync(dirname(absolute), { recursive: true });
    writeFileSync(absolute, content);
    this.handOver();
    return absolute;
  }

  read(path: string) {
    return existsSync(resolve(this.project, path)) ? readFileSync(resolve(this.project, path), "utf8") : undefined;
  }

  /** All that the first agent has stored of a session. */
  readTranscript(transcript: string) {
    return this.rigs[0].storage?.textOf(transcript) ?? this.read(transcript);
  }

  /** Ends the first agent's turn as a person does. */
  async pressEsc(terminal: UserTerminal) {
    await terminal.tap(this.rigs[0].needsEscTwice ? ESCAPE_TWICE : "\x1b");
  }

  async run(program: string, args: string[], { cwd = this.project, env, input = "" }: RunOptions = {}) {
    const child = spawn(...commandOf(program, args, this.env), {
      cwd,
      env: { ...this.env, ...env },
      ...this.tools.user,
    });
    child.stdin.on("error", () => {}).end(input);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return { code, stdout, stderr };
  }

  cli(args: string[], options?: RunOptions) {
    const { program, env } = this.runtime;
    return this.run(program, [join(this.tools.dist, "cli.js"), ...args], {
      ...options,
      env: { ...env, ...options?.env },
    });
  }

  /** Runs a command that must succeed, and gives its JSON. */
  async json(args: string[], options?: RunOptions) {
    const { code, stdout, stderr } = await this.cli(["--json", ...args], options);
    assert.equal(code, 0, `handbell ${args.join(" ")}: ${stderr}${stdout}`);
    return JSON.parse(stdout);
  }

  terminal(program: string, args: string[], { cwd = this.project, env }: RunOptions = {}) {
    const terminal = new UserTerminal(program, args, { cwd, env: { ...this.env, ...env }, ...this.tools.user });
    this.onDispose(() => terminal.close());
    return terminal;
  }

  cliInTerminal(args: string[]) {
    const { program, env } = this.runtime;
    return this.terminal(program, [join(this.tools.dist, "cli.js"), ...args], { env });
  }

  /** The agent as a person starts it, without Handbell. */
  async openOutside(rig = this.rigs[0], options?: RunOptions) {
    const terminal = this.terminal(rig.agent, rig.outsideArguments, options);
    await terminal.shows(rig.readyText);
    return terminal;
  }

  /** Leaves an idle session behind. */
  async runOutside(prompt: string, rig = this.rigs[0], options?: RunOptions) {
    const result = await this.run(rig.agent, rig.headlessArguments, { ...options, input: prompt });
    assert.equal(result.code, 0, result.stderr + result.stdout);
    return result;
  }

  /** A connection such as a window has. */
  async hub() {
    const running = await this.connectToHub().catch((error) => {
      // A hub that was killed a moment ago still takes the connection.
      if (!(error instanceof ConnectionLost)) throw error;
    });
    if (running) return running;
    await this.json(["hub", "status"]);
    return this.connectToHub();
  }

  private get hubAddress() {
    const folder = this.env.HANDBELL_HOME ?? this.stateFolder;
    return this.tools.user ? join(folder, "run/hub.sock") : new StateFolder(folder).socket("hub");
  }

  async connectToHub() {
    const hub = await Peer.connect(this.hubAddress);
    if (!hub) return undefined;
    await hub.request("hello", { env: this.env, pid: process.pid });
    this.onDispose(() => hub.close());
    return hub;
  }

  private watcher;

  /** Asks the hub over a connection that stays open, which costs far less than running the command. */
  async ask(method: string, params: object) {
    if (this.watcher?.isClosed !== false) this.watcher = await this.hub();
    return this.watcher.request(method, params);
  }

  /** After the hub was ended, since the news of that may still be on its way. */
  forgetHub() {
    this.watcher?.close();
  }

  async sessions() {
    return (await this.ask("sessions", { fresh: true })).sessions;
  }

  /** Waits for a session that has all these values; a pattern stands for any text that it matches. */
  session(expected: Record<string, unknown>) {
    const fits = (session) =>
      Object.entries(expected).every(([key, value]) =>
        value instanceof RegExp ? value.test(session[key]) : session[key] === value,
      );
    return until(
      `a session with ${JSON.stringify(expected, (_, value) => (value instanceof RegExp ? String(value) : value))}`,
      async () => (await this.sessions()).find(fits),
      async () => JSON.stringify(await this.sessions(), null, 1),
    );
  }

  /** Waits until a session under a keeper shows this. */
  async screenShows(id: string, expected: string) {
    const screen = async () => (await this.ask("output", { id })).text;
    await until(`session ${id} to show "${expected}"`, async () => (await screen()).includes(expected), screen);
  }

  /** The rings that an unfocused window on the project gets from now on. */
  async listenForRings({ withRepeats = false } = {}) {
    const rings = [];
    const hub = await this.hub();
    hub.onNotice("ring", (notice) => rings.push(...notice.rings.filter(({ isRepeat }) => withRepeats || !isRepeat)));
    await hub.request("window", { folders: [this.project], focused: false });
    return rings;
  }

  /** The processes of this world: all have its home. */
  async processes(command = /./) {
    // One by one, since a listing leaves out those of another user.
    const found = await Promise.all(
      (await processes.startedWith(`HOME=${this.home}`)).map((pid) => processes.find(pid)),
    );
    // Windows shows no environments, but the hub and keepers run from the world's folder, and agents end with them.
    if (process.platform === "win32")
      found.push(...(await processes.list(true)).filter((info) => info.command.includes(this.root)));
    return found.filter((info) => info && command.test(info.command));
  }

  /** What to look at when a test has failed. */
  logs() {
    const folder = this.env.HANDBELL_HOME ?? this.stateFolder;
    return ["hub.log", "keepers.log"].map((name) => this.read(join(folder, name)) ?? "").join("");
  }

  /** For a test that causes trouble on purpose. Anything else in a log fails it. */
  expectInLogs(...patterns: RegExp[]) {
    this.expectedInLogs.push(...patterns);
  }

  /** What Handbell has logged that no test expected, and what a model's script did that no model could. */
  complaints(): string[] {
    const entries = [
      ...this.logs()
        .trim()
        .split(/\n(?=\d{4}-)/),
      ...this.troubleSources.flatMap((read) => read()),
    ];
    return [
      ...entries.filter((entry) => entry !== "" && !this.expectedInLogs.some((pattern) => pattern.test(entry))),
      ...Object.values(this.models).flatMap(({ mistakes }) => mistakes),
    ];
  }

  async dispose() {
    for (const close of this.closers) await close();
    // Until it is killed, a process may start another.
    for (let left = await this.processes(); left.length > 0; left = await this.processes()) {
      for (const { pid } of left) killIfRunning(pid);
      await until(
        "this world's processes to end",
        async () => !(await Promise.all(left.map(isRunning))).includes(true),
      );
    }
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** False if it had ended. */
export function killIfRunning(pid: number, signal = "SIGKILL"): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    if (error.code === "ESRCH") return false;
    throw error;
  }
}

/** Gives each test of the enclosing suite a world of its own. */
export function worldPerTest(rigs: Rig[], receive: (world: World) => unknown) {
  let world: World;
  beforeEach(async () => {
    world = await World.create(...rigs);
    await receive(world);
  });
  failOnComplaints(() => world);
  afterEach(() => world.dispose());
}

/** Gives the tests of the enclosing suite one world, in which each builds on the one before. */
export function worldForSteps(rigs: Rig[], receive: (world: World) => unknown) {
  let world: World;
  before(async () => {
    world = await World.create(...rigs);
    await receive(world);
  });
  // Mocha's own `bail` would end the other files' runs too.
  beforeEach(function () {
    const failed = this.test.parent.tests.find(({ state }) => state === "failed");
    if (failed) throw new Error(`The remaining steps build on "${failed.title}".`);
  });
  failOnComplaints(() => world);
  after(() => world.dispose());
}

function failOnComplaints(currentWorld: () => World) {
  afterEach(function () {
    const world = currentWorld();
    const complaints = world.complaints();
    if (this.currentTest.state === "failed") console.log(world.logs(), complaints.join("\n"));
    // Thrown, it would keep the suite's other tests from running.
    else if (complaints.length > 0)
      this.test.error(new Error(`After "${this.currentTest.title}":\n${complaints.join("\n")}`));
  });
}
