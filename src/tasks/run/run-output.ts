import { join } from "node:path";
import type { RunEvent, RunReader } from "../../agents/headless";
import { statOf } from "../../platform/files";
import { parseRecord } from "../../platform/json";
import { readLines, withFile } from "../../platform/lines";
import type { ToolCall } from "../../protocol/policy";
import { deniedPathOf, gatePathIn } from "../policy/gate";

const STDERR_TAIL_CHARACTERS = 2000;

export function outputPaths(scratch: string): { stdoutPath: string; stderrPath: string } {
  return { stdoutPath: join(scratch, "stdout"), stderrPath: join(scratch, "stderr") };
}

/** Follows the files that a run and its gate write. */
export class RunOutput {
  stderrTail = "";
  private readonly offsets = new Map<string, number>();

  constructor(
    private readonly scratch: string,
    private readonly reader: RunReader,
    private readonly onEvent: (event: RunEvent) => void,
  ) {}

  /** Once the run `hasEnded`, a last line counts without its newline. */
  async catchUp(hasEnded: boolean): Promise<void> {
    const { stdoutPath, stderrPath } = outputPaths(this.scratch);
    await this.read(stderrPath, hasEnded, (bytes) => {
      const line = bytes.toString();
      this.stderrTail = `${this.stderrTail}\n${line}`.slice(-STDERR_TAIL_CHARACTERS);
      this.reader.stderr?.(line).forEach(this.onEvent);
    });
    await this.read(deniedPathOf(gatePathIn(this.scratch)), false, (line) => {
      const call = parseRecord(line) as ToolCall | undefined;
      if (call) this.onEvent({ type: "denied", id: "", call });
    });
    await this.read(stdoutPath, hasEnded, (line) => {
      const record = parseRecord(line);
      if (record) this.reader.record(record).forEach(this.onEvent);
    });
  }

  private async read(path: string, hasEnded: boolean, onLine: (line: Buffer) => void): Promise<void> {
    const range = { start: this.offsets.get(path) ?? 0, end: statOf(path)?.size ?? 0 };
    if (range.end <= range.start) return;
    const { offset, rest } = await withFile(path, (file) => readLines(file, range, onLine));
    this.offsets.set(path, offset);
    if (hasEnded && rest.length > 0) onLine(rest);
  }
}
