import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { within } from "../../platform/awake-time";
import type { Environment } from "../../platform/environment";
import { Emitter } from "../../platform/events";
import { realPath } from "../../platform/files";
import { Git } from "../../platform/git";
import { checkoutOf } from "../../platform/repository";
import type { StateFolder } from "../../platform/state-folder";
import { MAX_PROMPT_OF_A_TURN } from "../../protocol/turns/turn";
import { USER } from "./authorship";
import { CheckoutScanner } from "./checkout-scanner";
import { CheckpointStore } from "./checkpoint-store";
import type { TurnLog, TurnRecord } from "./turn-log";
import { WatchedCheckout } from "./watched-checkout";

/** A save that failed has no end. */
const SAVING_MS = 10_000;
const MAX_WRITTEN = 1000;
const LEFT_OPEN = "Handbell stopped before the turn ended, and so did not check it";

/** A turn that has not ended. */
export interface OpenTurn {
  record: TurnRecord;
  /** Absent if it has no checkpoint. */
  watched?: WatchedCheckout;
  /** The absolute paths that its agent's tools have written. */
  written: Set<string>;
  hasRunCommand: boolean;
  heardAt: number;
  /** The turns that its prompt has cut into. Their work has not been checked yet. */
  continued: OpenTurn[];
  /** The absolute paths that other turns changed, which have ended meanwhile. */
  leftByOthers: Set<string>;
}

/** What a hook has told, by real paths. */
export interface Activity {
  willWrite?: string[];
  written?: string[];
  command?: "starts" | "ends";
}

interface Dependencies {
  state: StateFolder;
  turnLog: TurnLog;
  env: Environment;
  isOn(): boolean;
}

/** Opens and ends turns, and sees that each has what it changed. Nothing here fails, or waits longer than it is told to. */
export class TurnRecorder {
  /** Files that a session or task has changed by any means, by their absolute paths. */
  readonly changedFiles = new Emitter<{ owner: string; paths: string[] }>();
  readonly open = new Map<string, OpenTurn>();
  private readonly checkouts = new Map<string, WatchedCheckout>();

  constructor(private readonly dependencies: Dependencies) {}

  get watched(): WatchedCheckout[] {
    return [...this.checkouts.values()];
  }

  storeNamed(name: string): CheckpointStore {
    return new CheckpointStore(this.dependencies.state.file("checkpoints", name), this.dependencies.env);
  }

  watch(checkout: string): WatchedCheckout {
    const { turnLog, env } = this.dependencies;
    const scanner = () => new CheckoutScanner(checkout, this.storeNamed(CheckpointStore.nameFor(checkout)), env);
    const watched =
      this.checkouts.get(checkout) ??
      new WatchedCheckout(scanner(), (turn, own) => {
        turnLog.save(turn);
        this.changedFiles.fire({ owner: turn.owner, paths: own.map((path) => join(checkout, path)) });
      });
    this.checkouts.set(checkout, watched);
    return watched;
  }

  /** The first scan copies every file, so it is best done before the first prompt. */
  prepare(folder: string): void {
    const checkout = this.dependencies.isOn() && checkoutOf(realPath(folder));
    if (checkout && !this.checkouts.has(checkout)) void this.watch(checkout).look();
  }

  async begin(owner: string, folder: string, prompt: string, patienceMs: number, cutsIn = false): Promise<void> {
    const record: TurnRecord = {
      format: 1,
      id: `t${randomBytes(5).toString("hex")}`,
      owner,
      prompt: prompt.slice(0, MAX_PROMPT_OF_A_TURN).toWellFormed(),
      startedAt: Date.now(),
      checkout: checkoutOf(realPath(folder)),
      changes: [],
      leftOut: [],
      ignored: [],
      undos: [],
      toldUndone: [],
    };
    const isOn = this.dependencies.isOn();
    if (!isOn) record.noCheckpoint = "Checkpoints are turned off.";
    else if (!record.checkout) record.noCheckpoint = "Its folder is not in a git repository.";
    else record.store = CheckpointStore.nameFor(record.checkout);
    this.endLeftOpen(owner);
    const earlier = cutsIn ? this.open.get(owner) : undefined;
    const ending = this.end(owner);
    const failure = await this.attach(record, patienceMs, ending, earlier && [...earlier.continued, earlier]);
    if (failure) record.noCheckpoint = failure;
    this.dependencies.turnLog.save(record);
  }

  /** For an agent that goes on with no new prompt, or was at work before this hub started. False if it has had no turn. */
  async goOn(owner: string, patienceMs: number): Promise<boolean> {
    if (this.open.has(owner)) return true;
    const record = this.dependencies.turnLog.of(owner).at(-1);
    if (!record) return false;
    const wasLeftOpen = !record.endedAt;
    record.endedAt = undefined;
    if (wasLeftOpen && record.checkout && !record.noCheckpoint) {
      const watched = this.watch(record.checkout);
      for (const turns of [watched.open, watched.interrupted]) turns.add(record);
    }
    const failure = await this.attach(record, patienceMs);
    if (failure) record.gap = failure.replace(/^./, (first) => first.toLowerCase()).replace(/\.$/, "");
    this.dependencies.turnLog.save(record);
    return true;
  }

  async note(owner: string, { willWrite = [], written = [], command }: Activity, patienceMs: number): Promise<void> {
    const turn = this.open.get(owner);
    if (!turn) return;
    turn.heardAt = Date.now();
    turn.hasRunCommand ||= command !== undefined;
    for (const path of written) if (turn.written.size < MAX_WRITTEN) turn.written.add(path);
    const { watched } = turn;
    if (!watched) return;
    const { authorship } = watched;
    const inCheckout = (paths: string[]) => paths.flatMap((path) => watched.pathOf(path) ?? []);
    const isShared = watched.open.size > 1;
    // What others have changed so far must not pass for this one's.
    if (isShared && (command === "starts" || willWrite.length > 0)) await within(patienceMs, watched.look());
    if (command === "starts") authorship.begin(owner);
    if (command === "ends") authorship.end(owner);
    for (const path of inCheckout(willWrite)) authorship.begin(owner, path);
    for (const path of inCheckout(written)) authorship.end(owner, path);
    if (command === "ends" || written.length > 0) await within(isShared ? patienceMs : 0, watched.look());
  }

  /** `modifiedAt` is that of a file which is about to be saved. */
  noteUserWrites(paths: string[], isDone: boolean, modifiedAt = 0): void {
    for (const watched of this.watched.filter(({ open }) => open.size > 0)) {
      const { authorship } = watched;
      const its = paths.flatMap((path) => watched.pathOf(path) ?? []);
      const end = (ended: string[]) => {
        for (const path of ended) authorship.end(USER, path);
        if (ended.length > 0) void watched.look();
      };
      if (isDone) end(its);
      else {
        const isUnseen = Math.floor(modifiedAt) > watched.scanner.lastStartedAt;
        for (const path of its) isUnseen ? authorship.beginOverChange(path) : authorship.begin(USER, path);
        setTimeout(() => end(its.filter((path) => authorship.isRunning(USER, path))), SAVING_MS).unref();
      }
    }
  }

  /** What the open turn and those it continues have changed so far, by absolute paths. `isWhole` unless they may have changed others too. */
  async changedSoFar(owner: string): Promise<ReturnType<typeof changedIn>> {
    const turn = this.open.get(owner);
    turn?.watched?.authorship.endAllOf(owner);
    await turn?.watched?.look();
    const parts = (turn ? [...turn.continued, turn] : []).map(changedIn);
    return {
      own: [...new Set(parts.flatMap(({ own }) => own))],
      all: [...new Set(parts.flatMap(({ all }) => all))],
      doubtful: [...new Set(parts.flatMap(({ doubtful }) => doubtful))],
      isWhole: parts.every(({ isWhole }) => isWhole),
    };
  }

  /** When the open turn's work began, and the files that only others are known to be changing. */
  excusesOf(owner: string): { turnStartedAt?: number; changedByOthers?: string[] } {
    const turn = this.open.get(owner);
    if (!turn) return {};
    const turns = [...turn.continued, turn];
    const own = new Set(turns.flatMap((one) => changedIn(one).all));
    const others = [...this.open.values()].filter((other) => other !== turn).flatMap((other) => changedIn(other).own);
    return {
      turnStartedAt: turns[0]?.record.startedAt,
      changedByOthers: others
        .concat(turns.flatMap(({ leftByOthers }) => [...leftByOthers]))
        .filter((path) => !own.has(path)),
    };
  }

  /** For an owner that is at rest, whose last turn was open when an earlier hub stopped. */
  endLeftOpen(owner: string): void {
    const { turnLog } = this.dependencies;
    const record = turnLog.of(owner).at(-1);
    if (!record || record.endedAt || this.open.has(owner) || this.watched.some(({ open }) => open.has(record))) return;
    turnLog.save(Object.assign(record, { endedAt: record.startedAt, gap: LEFT_OPEN }));
  }

  /** With `hasLooked`, `changedSoFar` has just been asked. */
  async end(owner: string, { hasLooked = false } = {}): Promise<void> {
    const turn = this.open.get(owner);
    if (!turn) return;
    this.open.delete(owner);
    const { record, watched } = turn;
    const endedAt = Date.now();
    if (watched) {
      watched.authorship.endAllOf(owner);
      if (!hasLooked) await watched.look();
      if (this.open.get(owner)?.record === record) return;
      watched.open.delete(record);
      if (watched.failure) record.gap = `its end could not be stored: ${watched.failure}`;
    }
    record.endedAt = endedAt;
    const beside = [...this.open].flatMap(([its, other]) => (its !== owner && other.watched === watched ? other : []));
    for (const path of changedIn(turn).own) for (const { leftByOthers } of beside) leftByOthers.add(path);
    if (watched)
      [record.headAtEnd, record.ignored] = await Promise.all([this.headOf(watched), this.ignoredIn(turn, watched)]);
    this.dependencies.turnLog.save(record);
  }

  /** Gives the reason if the files could not be looked at in time. */
  private async attach(
    record: TurnRecord,
    patienceMs: number,
    ending?: Promise<void>,
    continued: OpenTurn[] = [],
  ): Promise<string | undefined> {
    const turn: OpenTurn = {
      record,
      written: new Set(),
      hasRunCommand: false,
      heardAt: Date.now(),
      continued,
      leftByOthers: new Set(),
    };
    this.open.set(record.owner, turn);
    if (!record.checkout || record.noCheckpoint) return undefined;
    const watched = this.watch(record.checkout);
    const head = record.headAtStart ?? this.headOf(watched);
    const [, headAtStart] = (await within(patienceMs, Promise.all([watched.look(), head, ending, true]))) ?? [0, null];
    turn.heardAt = Date.now();
    if (headAtStart === null || watched.failure) watched.open.delete(record);
    if (headAtStart === null) return "The project's files could not be stored in time.";
    if (watched.failure) return `The project's files could not be stored: ${watched.failure}.`;
    record.headAtStart = headAtStart;
    if (this.open.get(record.owner) !== turn) return undefined;
    turn.watched = watched;
    watched.open.add(record);
    return undefined;
  }

  private async headOf({ scanner }: WatchedCheckout): Promise<TurnRecord["headAtStart"]> {
    const git = Git.in(scanner.checkout, this.dependencies.env);
    // A branch may have no commit yet.
    const found = await git.run(["rev-parse", "HEAD", "--abbrev-ref", "HEAD"]).catch(() => "");
    const [commit, branch] = found.split("\n");
    return commit && branch ? { commit, branch } : undefined;
  }

  private async ignoredIn({ written, record }: OpenTurn, watched: WatchedCheckout): Promise<string[]> {
    const changed = new Set(record.changes.map(({ path }) => path));
    const paths = [...written].flatMap((path) => watched.pathOf(path) ?? []).filter((path) => !changed.has(path));
    if (paths.length === 0) return record.ignored;
    const { store, checkout } = watched.scanner;
    const options = { input: paths.map((path) => `./${path}\0`).join(""), tolerate: 1 };
    const ignored = await store
      .gitIn(checkout)
      .list(["check-ignore", "-z", "--stdin"], options)
      .catch(() => []);
    return [...new Set([...record.ignored, ...ignored.map((path) => path.replace(/^\.\//, ""))])];
  }
}

function changedIn({ watched, record, written, hasRunCommand }: OpenTurn) {
  if (!watched) return { own: [...written], all: [...written], doubtful: [], isWhole: !hasRunCommand };
  const absolute = (paths: string[]) => paths.map((path) => join(watched.scanner.checkout, path));
  const own = absolute(record.changes.flatMap(({ path, isAuthorUnknown }) => (isAuthorUnknown ? [] : path)));
  const all = absolute([...record.changes.map(({ path }) => path), ...record.leftOut, ...(record.movedIn ?? [])]);
  const doubtful = absolute(record.changes.flatMap(({ path, isAuthorUnknown }) => (isAuthorUnknown ? path : [])));
  return { own, all, doubtful, isWhole: !watched.failure };
}
