import { createHash } from "node:crypto";
import { basename } from "node:path";
import * as z from "zod";
import { AGENTS } from "../../agents";
import type { Agent } from "../../agents/agent";
import { splitFrontMatter } from "../../platform/front-matter";
import { isNearly } from "../../platform/text";
import { YamlFile, type YamlPath } from "../../platform/yaml-file";
import type { Problem } from "../../protocol/context";
import { READING_TOOLS, type ToolRule } from "../../protocol/policy";
import { EXECUTION_MODES, type ExecutionMode, type SubagentSummary } from "../../protocol/task";
import { readToolRules, type ToolRules } from "../policy/tool-rules";
import { isAboutTools, LIMITING_FIELDS, unreadFieldsIn } from "./unread-fields";

export const MAX_DEPTH = 8;

export interface Definition extends ToolRules {
  name: string;
  description: string;
  instructions: string;
  scope: SubagentSummary["scope"];
  source?: string;
  /** Names its content, for approval. */
  digest?: string;
  agent?: string;
  background?: boolean;
  worktree?: boolean;
  executionMode?: ExecutionMode;
  models: string[];
  allowedSubagents: string[];
  maxDepth?: number;
  disable?: boolean;
  problems: Problem[];
}

export interface Origin {
  scope: Definition["scope"];
  source?: string;
  /** The agent in whose folder it lies. */
  agent?: Agent;
}

const lowered = (value: unknown) => (typeof value === "string" ? value.trim().toLowerCase() : value);
const flag = z.union([z.boolean(), z.stringbool()], "must be true or false");
const words = z
  .union([z.string().transform((text) => text.split(",")), z.array(z.string())], "must be a name or a list of names")
  .transform((list) => list.map((word) => word.trim()).filter(Boolean));
const agentIds = AGENTS.map(({ id }) => id);
const FIELDS = {
  name: z.string("must be text").trim().min(1, "is empty"),
  description: z.string("must be text"),
  agent: z.preprocess(lowered, z.enum(agentIds, `must be one of ${agentIds.join(", ")}`)),
  background: flag,
  worktree: flag,
  executionMode: z.preprocess(lowered, z.enum(EXECUTION_MODES, "must be process or in-process")),
  model: words,
  models: words,
  allowedSubagents: words,
  maxDepth: z.coerce
    .number("must be a number")
    .int("must be a whole number")
    .min(0)
    .max(MAX_DEPTH, `may be ${MAX_DEPTH} at most`),
  disable: flag,
};
const KNOWN_FIELDS = [...Object.keys(FIELDS), "tools", "disallowedTools"];

/** Markdown with front matter. A definition with an error is listed, and does not run. */
export function parseDefinition(text: string, origin: Origin & { source: string }): Definition {
  const plain = text.replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ");
  // An indented `---` is part of a YAML value.
  const parts = splitFrontMatter(plain, /^(---|\.\.\.)\s*$/);
  const { header, headerLine, body, unclosedAt } = parts;
  const yaml = new YamlFile(header.map(quotedDescription).join("\n"), headerLine);
  const fields = yaml.value ?? {};
  const isMapping = typeof fields === "object" && !Array.isArray(fields);
  const errors = [
    ...yaml.errors,
    ...(plain.trim() === "" ? [{ line: 1, message: "This file is empty." }] : []),
    ...(unclosedAt ? [{ line: unclosedAt, message: "The front matter has no closing ---." }] : []),
    ...(isMapping ? [] : [{ line: headerLine, message: "The front matter must be fields, such as description: …" }]),
  ];
  if (errors.length === 0) errors.push(...unreadFieldsIn(plain, parts, Object.keys(fields), KNOWN_FIELDS));
  // Under another name it would leave its own to a definition that it was meant to replace.
  const typedName = errors.length > 0 ? /^\s*name: *["']?([\w.-]+)/m.exec(plain)?.[1] : undefined;
  const definition = definitionFrom(
    { name: typedName ?? basename(origin.source).replace(/\.md$/i, ""), ...(isMapping ? withoutNulls(fields) : {}) },
    body,
    origin,
    (path) => yaml.lineOf(path),
  );
  const problems = errors.map((error): Problem => ({ ...error, severity: "error", source: origin.source }));
  definition.problems.unshift(...problems);
  return { ...definition, digest: createHash("sha256").update(plain).digest("hex") };
}

export function definitionFrom(
  fields: Record<string, unknown>,
  instructions: string,
  { scope, source, agent }: Origin,
  lineOf: (path: YamlPath) => number = () => 1,
): Definition {
  const problems: Problem[] = [];
  const report = (path: YamlPath, message: string, severity: Problem["severity"] = "error") =>
    void problems.push({ severity, source: source ?? "", line: lineOf(path), message });
  const field = <Name extends keyof typeof FIELDS>(name: Name) => {
    const parsed = FIELDS[name].optional().safeParse(fields[name]);
    if (!parsed.success) report([name], `${name} ${parsed.error.issues[0]?.message}.`);
    return parsed.data as z.output<(typeof FIELDS)[Name]> | undefined;
  };
  for (const name of Object.keys(fields).filter((candidate) => !KNOWN_FIELDS.includes(candidate))) {
    if (agent?.definitions?.readOnlyField?.name === name) continue;
    // An agent may have fields that are nearly ours, such as `mode`, so only those that limit are guessed at.
    const meant =
      KNOWN_FIELDS.find((known) => known.toLowerCase() === name.toLowerCase().replace(/[-_ ]/g, "")) ??
      LIMITING_FIELDS.find((known) => isNearly(name, known));
    if (meant || isAboutTools(name)) report([name], `Write ${meant ?? "tools"}, not ${name}.`);
    // An agent's own files have fields for that agent.
    else if (!agent) report([name], `There is no field ${name}. The fields are ${KNOWN_FIELDS.join(", ")}.`);
  }
  if (fields.model !== undefined && fields.models !== undefined) report(["models"], "Give model or models, not both.");
  const { name: modeField = "", readOnly, others = [] } = agent?.definitions?.readOnlyField ?? {};
  const mode = fields[modeField];
  const isReadOnly = mode !== undefined && mode === readOnly;
  if (mode !== undefined && !isReadOnly && !others.includes(String(mode)))
    report([modeField], `${modeField} must be one of ${[readOnly, ...others].join(", ")}.`);
  return {
    scope,
    source,
    instructions,
    problems,
    name: field("name") ?? "",
    description: field("description") ?? "",
    agent: field("agent") ?? agent?.id,
    background: field("background"),
    worktree: field("worktree"),
    executionMode: field("executionMode"),
    models: (field("models") ?? field("model") ?? []).filter((model) => model !== agent?.definitions?.inheritedModel),
    allowedSubagents: field("allowedSubagents") ?? [],
    maxDepth: field("maxDepth"),
    disable: field("disable"),
    ...readToolRules(isReadOnly ? { ...fields, tools: READING_TOOLS } : fields, agent?.definitions, report),
  };
}

/** The rules by which a task at this depth may delegate. Its own `tools` come after them, so that a deny there wins. */
export function delegationRules({ allowedSubagents }: Definition, mayGoDeeper: boolean): ToolRule[] {
  const named = allowedSubagents.map((pattern): ToolRule => ({ tool: "task", pattern, decision: "allow" }));
  return mayGoDeeper && named.length === 0 ? [{ tool: "task", decision: "allow" }] : named;
}

/** People write a description as prose, colons and all, and their agents accept it. */
function quotedDescription(line: string): string {
  const [, prose] = /^description: +([^\s"'|>].*: .*)$/.exec(line) ?? [];
  return prose ? `description: ${JSON.stringify(prose.trim())}` : line;
}

/** An empty `tools` stays, to be reported: leaving it out would mean all tools. */
function withoutNulls(fields: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(fields).filter(([name, value]) => value !== null || name === "tools"));
}
