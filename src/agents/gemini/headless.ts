import { randomUUID } from "node:crypto";
import { HandbellError } from "../../platform/errors";
import { realPath } from "../../platform/files";
import { WRITING_TOOLS } from "../../protocol/policy";
import { type Headless, type HeadlessRun, isOpen, isUsable, type Permissions } from "../headless";
import { SERVER } from "../own-tools";
import { integration } from "./integration";
import { overridingPolicy, policyArguments } from "./policy-files";
import { inexpressible, PATH_ADVICE } from "./policy-rules";
import { readRun } from "./run-events";
import { AT_SIGN_NOTE, TASK_HEADING } from "./task-preamble";
import { markedProjectOf } from "./transcripts";
import { trust } from "./trust";

/** Gemini cuts off what is longer. */
const MAX_INPUT_BYTES = 8 * 1024 * 1024;

/** Gemini takes no hook for one launch, so there is no gate: its own policy engine holds the task. */
export const headless: Headless = {
  cannotEnforce(permissions, site) {
    if (isUsable(permissions.access.task) && !integration.isConnected(site))
      return 'it has no tools for delegating until you run "handbell connect gemini"';
    const overriding = overridingPolicy();
    return overriding ? `what ${overriding} allows outranks it` : inexpressible(permissions);
  },
  reader: readRun,
  setupNames: [".gemini"],
  trust,

  async prepare(run) {
    const sessionId = run.resume?.sessionId ?? randomUUID();
    // Gemini finds a session only from the folder where it began, and chooses a copy's id itself.
    const { transcript } = run.resume ?? {};
    const home = transcript && markedProjectOf(transcript);
    const isFork = Boolean(home && realPath(home) !== realPath(run.cwd));
    const session = run.resume ? `--resume=${sessionId}` : `--session-id=${sessionId}`;
    return {
      args: [
        "--output-format=stream-json",
        "--approval-mode=default",
        isFork ? `--session-file=${transcript}` : session,
        ...(run.model ? [`--model=${run.model}`] : []),
        ...serverArguments(run.permissions),
        ...policyArguments(run),
      ],
      // Without its wrapper, the pid is that of the process which does the work.
      env: { GEMINI_CLI_NO_RELAUNCH: "true" },
      endsAbruptly: true,
      stdin: inputOf(run),
      sessionId,
      isFork,
    };
  },
};

/** A task does not wait for servers that it may not use. An empty list would mean all of them. */
function serverArguments({ access }: Permissions): string[] {
  return isUsable(access.mcp) ? [] : [`--allowed-mcp-server-names=${isUsable(access.task) ? SERVER : "handbell-none"}`];
}

/** The instructions go with the prompt, since Gemini can only replace its system prompt and not add to it. */
function inputOf({ instructions, prompt, permissions: { access } }: HeadlessRun): string {
  const isConfined = WRITING_TOOLS.some((tool) => isOpen(access[tool].usual) && !isOpen(access[tool].outside));
  const preamble = [
    instructions.trim(),
    isConfined && PATH_ADVICE,
    // Only a backslash keeps Gemini from including a file of that name, and it is passed on to the model.
    `${instructions}${prompt}`.includes("@") && AT_SIGN_NOTE,
  ].filter(Boolean);
  const input = [...preamble, `${TASK_HEADING}${prompt}`].join("\n\n").replace(/^\//, " /").replaceAll("@", "\\@");
  if (Buffer.byteLength(input) <= MAX_INPUT_BYTES) return input;
  throw new HandbellError("usage", "Gemini CLI takes a prompt of at most 8 MB.");
}
