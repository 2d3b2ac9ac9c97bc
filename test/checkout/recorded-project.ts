import assert from "node:assert/strict";
import { join } from "node:path";
import { TurnLog } from "../../src/checkout/turns/turn-log";
import { TurnRecorder } from "../../src/checkout/turns/turn-recorder";
import { TurnUndoing } from "../../src/checkout/turns/undoing";
import { CheckoutWriter } from "../../src/checkout/writing/checkout-writer";
import { statOf } from "../../src/platform/files";
import { type Project, write } from "./project";

const PATIENCE_MS = 60_000;

/** The part of the hub that records and undoes turns in a project, told what hooks and the editor would tell it. */
export class RecordedProject {
  readonly unsaved = new Set<string>();
  readonly state;
  readonly turnLog: TurnLog;
  readonly recorder: TurnRecorder;
  private readonly undoing: TurnUndoing;

  constructor(
    readonly project: Project,
    log: (message: string) => void = assert.fail,
  ) {
    const { state, env } = project;
    this.state = state;
    this.turnLog = new TurnLog(state, log);
    const { turnLog } = this;
    this.recorder = new TurnRecorder({ state, turnLog, env, isOn: () => true });
    const [writer, isUnsaved] = [new CheckoutWriter(state, assert.fail), (path) => this.unsaved.has(path)];
    this.undoing = new TurnUndoing({ turnLog, recorder: this.recorder, writer, isUnsaved });
  }

  at(path: string) {
    return join(this.project.checkout, path);
  }

  begin(owner: string) {
    return this.recorder.begin(owner, this.project.checkout, "A prompt", PATIENCE_MS);
  }

  async end(owner: string) {
    await this.recorder.end(owner);
    return this.turnLog.of(owner).at(-1);
  }

  async turn(owner: string, work: () => unknown) {
    await this.begin(owner);
    await work();
    return this.end(owner);
  }

  async byTool(owner: string, path: string, content: string) {
    await this.recorder.note(owner, { willWrite: [this.at(path)] }, PATIENCE_MS);
    write(this.project.checkout, { [path]: content });
    await this.recorder.note(owner, { written: [this.at(path)] }, PATIENCE_MS);
  }

  async byCommand(owner: string, work: () => unknown) {
    await this.recorder.note(owner, { command: "starts" }, PATIENCE_MS);
    await work();
    await this.recorder.note(owner, { command: "ends" }, PATIENCE_MS);
  }

  async byUser(path: string, content: string, { isSlow = true } = {}) {
    // A person is slower than the scan that follows an agent's write.
    if (isSlow) await this.recorder.watch(this.project.checkout).look();
    this.recorder.noteUserWrites([this.at(path)], false, statOf(this.at(path))?.mtimeMs);
    write(this.project.checkout, { [path]: content });
    this.recorder.noteUserWrites([this.at(path)], true);
    await this.recorder.watch(this.project.checkout).look();
  }

  undo(record, wish = {}) {
    return this.undoing.undo({ record, turn: 1 }, wish, () => {});
  }

  redo(record) {
    return this.undoing.redo({ record, turn: 1 }, {}, () => {});
  }
}
