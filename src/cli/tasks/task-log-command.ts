import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import { within } from "../../platform/awake-time";
import { type Fields, fieldsOf, parseRecord, stringOf } from "../../platform/json";
import { localTime } from "../../platform/text";
import { describeToolCall, type ToolCall } from "../../protocol/policy";
import { askingEachHub } from "../../protocol/task-waiting";
import { piecesOfHubsFile } from "../hosts/hub-files";
import { request } from "../hub-access";
import { jsonOf, print, printPiece, tell } from "../output";
import { Waiting } from "../waiting/waiting";

const LOOK_EVERY_MS = 100;

export function addTaskLogCommand(task: Command): void {
  task
    .command("log")
    .description("print what a task has said and done")
    .argument("<id>")
    .option("--follow", "go on until the task has ended; with --json, print an object on each line")
    .action(async (given: string, { follow }, command: Command) => {
      const { id, log, state } = await askingEachHub(() => request("awaitTask", { id: given, timeoutMs: 0 }));
      if (follow) return followLog(id, log, command.optsWithGlobals().json ? jsonOf : describeEntry);
      const { entries } = await readLog(log, 0);
      if (entries.length === 0) tell(`The log of task ${id} is empty. Its state is "${state}".`);
      print(command, entries, () => entries.map(describeEntry).join("\n"));
    });
}

async function followLog(id: string, path: string, describe: (entry: Fields) => string): Promise<void> {
  const ended = Waiting.with({ keepWaiting: true }, (waiting) =>
    waiting.for((hub, patience) => hub.request("awaitTask", { id, ...patience })),
  );
  for (let offset = 0, hasEnded = false; !hasEnded; ) {
    hasEnded = (await within(LOOK_EVERY_MS, ended)) !== undefined;
    const { entries, end } = await readLog(path, offset);
    for (const entry of entries) await printPiece(`${describe(entry)}\n`);
    offset = end;
  }
}

/** A new hub cuts the log back and writes the same entries again, so what lies before `start` is never news. */
async function readLog(path: string, start: number): Promise<{ entries: Fields[]; end: number }> {
  const bytes = await buffer(piecesOfHubsFile(path, start));
  const whole = bytes.subarray(0, bytes.lastIndexOf("\n") + 1);
  return {
    entries: whole
      .toString()
      .split("\n")
      .map(parseRecord)
      .filter((entry) => entry !== undefined),
    end: start + whole.length,
  };
}

function describeEntry(entry: Fields): string {
  const { at, type, call, state, model, after, prompt, text, message, error, isError } = entry;
  const described = fieldsOf(call).tool ? describeToolCall(call as ToolCall) : undefined;
  const facts = [state, model, described, after, prompt, text, message, error].flatMap(
    (fact) => stringOf(fact)?.trimEnd() ?? [],
  );
  const head = `${localTime(String(at)).slice(-8)}  ${String(isError ? "error" : type).padEnd(9)}  `;
  // Indented, no line of a model's can pass for an entry.
  return `${head}${facts.join(" · ").replace(/\r\n?|\n/g, `\n${" ".repeat(head.length)}`)}`.trimEnd();
}
