import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { join, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { entriesOf, realPath, writeIfChanged } from "../../platform/files";
import { parseRecord, stringOf } from "../../platform/json";
import { TOOLS } from "../../protocol/policy";
import { type GateDialect, type Headless, type HeadlessRun, isOpen, isUsable } from "../headless";
import { isAtLeast } from "../program-version";
import type { Program } from "../site";
import { installLoader } from "./integration";
import { readRun } from "./run-events";
import { findSdk } from "./sdk-location";
import type { TaskBrief } from "./task-main";
import { CAN_TURN_OFF_MCP, chooseTools, type ToolChoice } from "./tool-choice";
import { callOf, FILE_TOOLS } from "./tools";

const HEADER_BYTES = 16 * 1024;

/** One run, in either mode. */
export interface Job {
  prompt: string;
  model?: string;
  extensions: string[];
  tools: ToolChoice;
  /** The session's file, which need not exist yet; or one to copy into `folder`. */
  session: { path: string } | { forkOf: string; id: string; folder: string };
}

const gate: GateDialect = {
  read({ toolName, input, cwd }) {
    if (typeof toolName !== "string" || typeof cwd !== "string") throw new Error("The call names no tool or folder.");
    const call = callOf(toolName, input);
    const takesPath = FILE_TOOLS.some((tool) => tool === call.tool);
    return [takesPath ? { ...call, subject: resolve(cwd, call.subject ?? "") } : call];
  },
  // Even a call that is allowed goes on to the user's own extensions.
  answer: (_, { decision, reason }) => JSON.stringify({ block: decision === "deny", reason }),
};

export const headless: Headless = {
  cannotEnforce: () => undefined,
  reader: readRun,
  gate,
  setupNames: [".pi", ".senpi"],
  inProcess: { bundle: "pi-sdk.js", setup: findSdk },
  transcriptIn: (keep, sessionId) =>
    entriesOf(keep)
      .map(({ name }) => join(keep, name))
      .find((path) => path.endsWith(`${sessionId}.jsonl`)),

  async prepare(run) {
    const job: Job = {
      // Even from stdin, pi runs a prompt that begins so as a command.
      prompt: run.prompt.trimStart().startsWith("/") ? `Task:\n${run.prompt}` : run.prompt,
      model: run.model,
      extensions: [writeTaskLoader(run), installLoader(run.site.state)],
      tools: chooseTools(run.permissions, run.site.home),
      session: await sessionOf(run),
    };
    // Older versions do not tell which file they write.
    const transcript = "path" in job.session ? job.session.path : undefined;
    const session = { transcript, isFork: !transcript };
    return run.mode === "in-process"
      ? { ...session, args: [], stdin: JSON.stringify(job) }
      : { ...session, args: argumentsOf(job, run.site.program), stdin: job.prompt };
  },
};

function argumentsOf({ model, extensions, tools, session }: Job, program: Program): string[] {
  return [
    ...["--mode", "json", "--print"],
    ...("path" in session
      ? ["--session", session.path]
      : ["--fork", session.forkOf, "--session-id", session.id, "--session-dir", session.folder]),
    ...(model ? ["--model", model] : []),
    ...extensions.flatMap((path) => ["--extension", path]),
    ...(tools.only ? ["--tools", tools.only.join(",")] : []),
    ...(tools.excluded.length > 0 ? ["--exclude-tools", tools.excluded.join(",")] : []),
    // Where MCP cannot be turned off, the gate still denies each call to it.
    ...(tools.mcp || !isAtLeast(program, CAN_TURN_OFF_MCP) ? [] : ["--no-mcp"]),
  ];
}

/** pi works in the folder that a session began in, so to go on in another it takes a copy. */
async function sessionOf({ resume, keep, cwd }: HeadlessRun): Promise<Job["session"]> {
  const id = randomUUID();
  if (!resume) return { path: join(keep, `${id}.jsonl`) };
  const path = resume.transcript ?? "";
  // Given a missing file, pi would begin a new session without a word.
  const head = await buffer(createReadStream(path, { end: HEADER_BYTES }));
  const began = stringOf(parseRecord(head.subarray(0, head.indexOf("\n")))?.cwd);
  return began && realPath(began) === realPath(cwd) ? { path } : { forkOf: path, id, folder: keep };
}

function writeTaskLoader({ site, scratch, instructions, gate, permissions, resume }: HeadlessRun): string {
  const ungated = TOOLS.filter((tool) => permissions.access[tool].possible.every(isOpen));
  const delegatesThrough = isUsable(permissions.access.task) ? site.state.path : undefined;
  const granted = (["edit", "write", "bash"] as const).filter(
    (tool) => resume && permissions.access[tool].usual === "allow",
  );
  const brief: TaskBrief = { instructions, gate, ungated, granted, delegatesThrough };
  const bundle = join(__dirname, "pi-task.js");
  const path = join(scratch, "handbell-task.cjs");
  writeIfChanged(
    path,
    `const bundle = ${JSON.stringify(bundle)};
module.exports = (pi) => require("node:module").createRequire(bundle)(bundle).activate(pi, ${JSON.stringify(brief)});
`,
  );
  return path;
}
