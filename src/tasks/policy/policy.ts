import { homedir } from "node:os";
import { basename, relative, resolve, sep } from "node:path";
import { AGENTS } from "../../agents";
import type { Permissions, ToolAccess } from "../../agents/headless";
import { Globs } from "../../context/rules/globs";
import { isInside, realPath } from "../../platform/files";
import {
  DECISIONS,
  type Decision,
  IN_FOLDER,
  type Policy,
  READING_TOOLS,
  TOOLS,
  type Tool,
  type ToolCall,
  type ToolRule,
  WRITING_TOOLS,
} from "../../protocol/policy";
import { readShellLine } from "./shell-commands";

/** What is in these makes programs run, so writing there would be a way round the rest of a policy. */
const SETUP_NAMES = [".git", ".handbell", ".vscode", ...AGENTS.flatMap(({ headless }) => headless?.setupNames ?? [])];

/** It may edit in its folder. For all else the user's own settings for the agent decide. */
export const WORKER_RULES: ToolRule[] = [
  { tool: "*", decision: "inherit" },
  ...WRITING_TOOLS.flatMap((tool): ToolRule[] => [
    { tool, decision: "deny" },
    { tool, pattern: IN_FOLDER, decision: "allow" },
  ]),
];

export function takesPath(tool: Tool | "*"): boolean {
  return [...READING_TOOLS, ...WRITING_TOOLS].includes(tool as Tool);
}

export function decide(policy: Policy, call: ToolCall, cwd: string): Decision {
  const decision = strictest(policy.map((layer) => decideIn(rulesFor(layer, call.tool), call, cwd)));
  return decision === "allow" && WRITING_TOOLS.includes(call.tool) && isInSetup(cwd, pathOf(call, cwd))
    ? "ask"
    : decision;
}

/** Whether the way from a folder to a path leads into something that configures programs. */
export function isInSetup(folder: string, path: string): boolean {
  const way = `/${slashed(relative(realPath(folder), realPath(path))).toLowerCase()}/`;
  return SETUP_NAMES.some((name) => way.includes(`/${name}/`));
}

export function permissionsOf(policy: Policy): Permissions {
  const access = Object.fromEntries(TOOLS.map((tool) => [tool, accessTo(policy, tool)]));
  return { policy, access: access as Permissions["access"], setupNames: SETUP_NAMES };
}

/** Whether a task under this policy can do nothing but read. */
export function isReadOnly(policy: Policy): boolean {
  const others = TOOLS.filter((tool) => !READING_TOOLS.includes(tool) && tool !== "task");
  return others.every((tool) => accessTo(policy, tool).possible.every((decision) => decision === "deny"));
}

function accessTo(policy: Policy, tool: Tool): ToolAccess {
  const layers = policy.map((layer) => rulesFor(layer, tool));
  const decisionBy = (patterns: (string | undefined)[]) =>
    strictest(layers.map((rules) => lastMatch(rules, (pattern) => patterns.includes(pattern))));
  const possible = layers
    .map((rules) => rules.map(({ decision }) => decision))
    .reduce((a, b) => [...new Set(a.flatMap((one) => b.map((other) => strictest([one, other]))))], ["allow"]);
  return {
    usual: decisionBy([IN_FOLDER]),
    outside: decisionBy([]),
    patterns: layers.flat().filter(({ pattern }) => pattern !== undefined && pattern !== IN_FOLDER),
    possible:
      WRITING_TOOLS.includes(tool) && possible.includes("allow")
        ? [...new Set([...possible, "ask" as const])]
        : possible,
  };
}

/** The rules that can still win, the first of which has no pattern. `*` never stands for delegation. */
function rulesFor(layer: ToolRule[], tool: Tool): ToolRule[] {
  const rules: ToolRule[] = [
    { tool, decision: "deny" },
    ...layer.filter((rule) => rule.tool === tool || (rule.tool === "*" && tool !== "task")),
  ];
  return rules.slice(rules.findLastIndex(({ pattern }) => pattern === undefined));
}

function decideIn(rules: ToolRule[], call: ToolCall, cwd: string): Decision {
  if (rules.length === 1) return lastMatch(rules, () => false);
  const { tool, subject } = call;
  if (subject === undefined) return strictest(rules.map(({ decision }) => decision));
  if (tool === "bash") return decideShellLine(rules, subject);
  if (!takesPath(tool)) return lastMatch(rules, (pattern) => fits(pattern, subject));
  const [path, folder] = [pathOf(call, cwd), realPath(cwd)];
  return lastMatch(rules, (pattern) => pathFits(pattern, path, folder));
}

function decideShellLine(rules: ToolRule[], line: string): Decision {
  const { commands, doesMore, isObscure } = readShellLine(line);
  if (isObscure) return strictest(rules.map(({ decision }) => decision));
  const ofCommand = (command: string) =>
    lastMatch(
      rules,
      // A rule against `rm` is one against `/bin/rm`, while leave for `rg` is none for `./rg`.
      (pattern, decision) =>
        commandFits(pattern, command) || (decision !== "allow" && commandFits(pattern, command.replace(/^\S*\//, ""))),
    );
  const ofTheRest = doesMore || commands.length === 0 ? [lastMatch(rules, () => false)] : [];
  return strictest([...commands.map(ofCommand), ...ofTheRest]);
}

function lastMatch(rules: ToolRule[], matches: (pattern: string, decision: Decision) => boolean): Decision {
  return (
    rules.findLast(({ pattern, decision }) => pattern === undefined || matches(pattern, decision))?.decision ?? "deny"
  );
}

function strictest(decisions: Decision[]): Decision {
  return DECISIONS.find((decision) => decisions.includes(decision)) ?? "deny";
}

function commandFits(pattern: string, command: string): boolean {
  return fits(pattern, command) || (pattern.endsWith(" *") && fits(pattern.slice(0, -2), command));
}

/** `*` stands for any text. No regular expression: a model chooses the subject, and could make one backtrack. */
function fits(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === pattern;
  let position = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, position);
    if (found === -1) return false;
    position = found + part.length;
  }
  return text.startsWith(first) && text.endsWith(last) && position <= text.length - last.length;
}

/** On macOS and Windows, to create `.ENV` is to create `.env`. */
function pathGlob(pattern: string) {
  return new Globs(process.platform !== "linux").compile(pattern);
}

function pathFits(pattern: string, path: string, folder: string): boolean {
  if (pattern === IN_FOLDER) return isInside(folder, path);
  if (!pattern.includes("/")) return pathGlob(pattern).matches(basename(path));
  const absolute = pattern.replace(/^~(?=\/)/, () => slashed(homedir()));
  if (/^(\/|\w:)/.test(absolute))
    return pathGlob(absolute.replace(/^\//, "")).matches(slashed(path).replace(/^\//, ""));
  return isInside(folder, path) && pathGlob(pattern.replace(/^\.\//, "")).matches(slashed(relative(folder, path)));
}

function pathOf({ subject = "" }: ToolCall, cwd: string): string {
  return realPath(resolve(cwd, subject.replace(/^~(?=$|[\\/])/, homedir)));
}

export function slashed(path: string): string {
  return path.replaceAll(sep, "/");
}
