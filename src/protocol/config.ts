import { applyEdits, modify, type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import * as z from "zod";
import { HandbellError, messageOf } from "../platform/errors";
import { readText, writeIfChanged } from "../platform/files";
import type { StateFolder } from "../platform/state-folder";
import { contextSettings } from "./context-settings";
import { describeIssues } from "./peer";
import { MAX_MINUTES } from "./task";

const agentSettings = z.object({
  path: z.string().default(""),
  args: z.array(z.string()).default([]),
  configFolders: z.array(z.string()).default([]),
});

/** What an agent needs a person's leave for: subagents that can write, other folders, other machines, and driving other sessions. */
const grant = z.enum(["write", "folder", "host", "message"]);
export type Grant = z.output<typeof grant>;

const configSchema = z.object({
  agents: z.record(z.string(), agentSettings).default({}),
  tasks: z
    .object({
      defaultAgent: z.string().default(""),
      maxRunning: z.int().min(1).max(64).default(4),
      timeLimitMinutes: z.number().min(0).max(MAX_MINUTES).default(0),
      keepDays: z.number().min(0).default(30),
    })
    .prefault({}),
  context: contextSettings,
  delegation: z
    .object({
      grants: z.record(z.string(), z.array(grant)).default({}),
      hosts: z.array(z.string()).default([]),
      waitSeconds: z.number().min(0).max(86_400).default(0),
    })
    .prefault({}),
});

export type AgentSettings = z.output<typeof agentSettings>;
export type Config = z.output<typeof configSchema>;

export const DEFAULT_CONFIG: Config = configSchema.parse({});

export function settingsFor(config: Config, agent: string): AgentSettings {
  return config.agents[agent] ?? agentSettings.parse({});
}

export function readConfig(state: StateFolder): Config {
  const path = state.file("config.json");
  return checked(path, readText(path) ?? "");
}

/** Sets each dotted name, or removes it for null, and keeps the rest of the file as the user wrote it. */
export function changeConfig(state: StateFolder, changes: Record<string, unknown>): void {
  const path = state.file("config.json");
  let text = readText(path) ?? "{}\n";
  parsed(path, text);
  for (const [name, value] of Object.entries(changes)) {
    const route = name.split(".");
    const present = route.reduce((node, key) => node?.[key], parse(text));
    if (JSON.stringify(present) === JSON.stringify(value ?? undefined)) continue;
    const formattingOptions = { insertSpaces: true, tabSize: 2 };
    text = applyEdits(text, modify(text, route, value ?? undefined, { formattingOptions }));
  }
  checked(path, text);
  writeIfChanged(path, text);
}

function parsed(path: string, text: string): unknown {
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (!first) return value ?? {};
  const line = text.slice(0, first.offset).split("\n").length;
  throw new HandbellError("usage", `${path}:${line}: not valid JSON (${printParseErrorCode(first.error)}).`);
}

function checked(path: string, text: string): Config {
  const result = configSchema.safeParse(parsed(path, text));
  if (!result.success) throw new HandbellError("usage", `${path}: ${describeIssues(result.error)}`);
  return result.data;
}

/** For what only looks: broken settings must not hide sessions, but nothing is launched with them. */
export function configOrDefaults(state: StateFolder): { config: Config; problems: string[] } {
  try {
    return { config: readConfig(state), problems: [] };
  } catch (error) {
    return { config: DEFAULT_CONFIG, problems: [messageOf(error)] };
  }
}
