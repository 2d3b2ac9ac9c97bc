import { dirname } from "node:path";
import * as z from "zod";
import { fieldsOf, listOf } from "../../platform/json";
import { isNearly } from "../../platform/text";
import { YamlFile, type YamlPath } from "../../platform/yaml-file";
import { ACTIONS, MOMENTS, type Problem } from "../../protocol/context";
import { checkOf, checkSchema, setupOf, worktreeSchema } from "./check-entries";
import { list, requiredText, text } from "./entry-fields";
import { faultOf, Globs } from "./globs";
import { doubtAbout } from "./pattern-doubts";
import type { Rule, RuleFile } from "./rule";
import { isAboutScope } from "./scope-fields";

const LISTS = ["context", "decisions", "checks"];
const SECTIONS = [...LISTS, "worktree"];
const NAMES_A_LIST = /(^|[\s{,])["']?(context|decisions|checks|worktree)["']?[ \t]*:/;
const HAS_AN_ENTRY = /(^[ \t]*-|\{)[ \t]*["']?(content|decision)["']?[ \t]*:/m;

const choices = <const Choice extends string>(values: readonly Choice[]) =>
  list(text)
    .transform((entries) => entries.flatMap((entry) => entry.toLowerCase().split(/[\s,]+/)).filter(Boolean))
    .pipe(
      z.array(
        z.enum([...values, "all"], {
          error: ({ input }) => `cannot be "${input}": choose from ${values.join(", ")}, all`,
        }),
      ),
    )
    .transform((chosen) => (chosen.some((choice) => choice === "all") ? values : (chosen as Choice[])));

const ruleSchema = z.object(
  { content: requiredText, match: list(text), exclude: list(text), on: choices(ACTIONS), when: choices(MOMENTS) },
  { error: 'must be a map with "content"' },
);
const decisionSchema = z.object(
  {
    decision: requiredText,
    rationale: requiredText,
    alternatives: list(
      z.object({ option: text.nullish(), reason_rejected: text.nullish() }, { error: 'must be a map with "option"' }),
    ),
    revisit_when: text.nullish(),
    date: z.iso.date({ error: "must be a day written as YYYY-MM-DD" }).nullish(),
    match: list(text),
  },
  { error: 'must be a map with "decision" and "rationale"' },
);

/** A bad entry is reported on its line and left out; the others still apply. */
export function parseAgentsYaml(source: string, content: string, isAtRoot = true): RuleFile {
  const yaml = new YamlFile(content.replace(/\r\n?/g, "\n"));
  const top = fieldsOf(yaml.value);
  const misplaced = misplacedEntriesIn(yaml.value);
  const looksOurs = yaml.errors.length > 0 && (NAMES_A_LIST.test(content) || HAS_AN_ENTRY.test(content));
  // Other tools use this name for files of their own.
  if (!looksOurs && misplaced.length === 0 && !SECTIONS.some((key) => key in top)) return { rules: [], problems: [] };

  const problems = [
    ...yaml.errors.map((error): Problem => ({ severity: "error", source, ...error })),
    ...yaml.warnings.map((warning): Problem => ({ severity: "warning", source, ...warning })),
  ];
  for (const { at, message } of misplaced.slice(0, 20)) report("error", at, message);
  if (misplaced.length === 0) warnOfUnknownKeys([], top, SECTIONS);
  const globs = new Globs();
  const where = { base: dirname(source), isAtRoot, floats: false, isLikeGitignore: false };
  const rules = rulesUnder("context", ruleSchema, (entry, at) => ({
    kind: "rule",
    content: entry.content,
    matches: matcher(at, entry.match, entry.exclude),
    on: entry.on.length > 0 ? entry.on : ACTIONS,
    when: entry.when.length > 0 ? entry.when : ["before"],
  }));
  const decisions = rulesUnder("decisions", decisionSchema, (entry, at) => ({
    kind: "decision",
    content: decisionText(entry),
    matches: matcher(at, entry.match, []),
    on: ACTIONS,
    when: MOMENTS,
  }));
  const setup = setupUnder("worktree");
  const names = new Set(setup.map(({ name }) => name));
  const checks = entriesUnder("checks", checkSchema).flatMap(({ entry, at }) => {
    const check = checkOf(entry);
    if (check.match.length > 0) matcher(at, check.match, []);
    if (names.size < names.add(check.name).size) return check;
    report("error", [...at, "name"], `Another check is named "${check.name}", so this one is not used.`);
    return [];
  });
  return {
    rules: [...rules, ...decisions],
    checks: [...checks, ...setup],
    problems: problems.sort((a, b) => a.line - b.line),
  };

  function setupUnder(key: string) {
    if (top[key] === undefined || top[key] === null || yaml.hasErrorIn([key])) return [];
    const setup = entryAt([key], top[key], worktreeSchema).map(({ entry }) => setupOf(entry));
    if (isAtRoot) return setup;
    report("warning", [key], `"${key}" is ignored here. Put it in the AGENTS.yaml at the top of the repository.`);
    return [];
  }

  function rulesUnder<Schema extends z.ZodObject>(
    key: string,
    schema: Schema,
    toRule: (entry: z.output<Schema>, at: YamlPath) => Omit<Rule, "source" | "line" | "format">,
  ): Rule[] {
    return entriesUnder(key, schema).map(({ entry, at }) => ({
      ...toRule(entry, at),
      source,
      line: yaml.lineOf(at),
      format: "agentsYaml",
    }));
  }

  function entriesUnder<Schema extends z.ZodObject>(
    key: string,
    schema: Schema,
  ): { entry: z.output<Schema>; at: YamlPath }[] {
    const entries = top[key] ?? [];
    if (!Array.isArray(entries)) {
      report("error", [key], `"${key}" must be a list: start each entry with "- ".`);
      return [];
    }
    return entries.flatMap((entry, index) =>
      entry === null || yaml.hasErrorIn([key, index]) ? [] : entryAt([key, index], entry, schema),
    );
  }

  function entryAt<Schema extends z.ZodObject>(at: YamlPath, entry: unknown, schema: Schema) {
    const absent = Object.fromEntries(Object.keys(schema.shape).map((field) => [field, undefined]));
    const isMap = fieldsOf(entry) === entry;
    warnOfUnknownKeys(at, fieldsOf(entry), Object.keys(absent));
    if ("match" in fieldsOf(entry) && [fieldsOf(entry).match].flat().every((pattern) => pattern === null))
      report("warning", [...at, "match"], '"match" is empty, so this entry is for every file.');
    if (!("match" in fieldsOf(entry)) && /\n *match: *($|\S*\*)/m.test(String(fieldsOf(entry).content)))
      report(
        "warning",
        [...at, "content"],
        '"match" is indented into the text, so this entry is for every file. Line it up with "content".',
      );
    const result = schema.safeParse(isMap ? { ...absent, ...fieldsOf(entry) } : entry);
    for (const { path, message } of result.error?.issues ?? []) {
      const field = (path as YamlPath).slice(0, 1);
      report(
        "error",
        [...at, ...field],
        `${field.length > 0 ? `"${field[0]}"` : at.length > 1 ? "An entry" : `"${at[0]}"`} ${message}.`,
      );
    }
    return result.success ? [{ entry: result.data, at }] : [];
  }

  function matcher(at: YamlPath, match: string[], exclude: string[]): Rule["matches"] {
    const compile = (field: string, patterns: string[]) =>
      patterns.map((pattern, index) => {
        const glob = globs.compile(pattern);
        const fault = faultOf(pattern, glob, () => doubtAbout(pattern, where));
        if (fault) report(fault.severity, [...at, field, index], fault.message);
        return glob;
      });
    const [included, excluded] = [compile("match", match.length > 0 ? match : ["**"]), compile("exclude", exclude)];
    const leftOut = new Set(exclude);
    if (
      exclude.some((pattern) => /^\*\*(\/\*)?$/.test(pattern)) ||
      (match.length > 0 && match.every((pattern) => leftOut.has(pattern)))
    )
      report(
        "warning",
        [...at, "exclude"],
        '"exclude" leaves out all that "match" takes in, so this entry is for no file.',
      );
    return (path) => included.some((glob) => glob.matches(path)) && !excluded.some((glob) => glob.matches(path));
  }

  function warnOfUnknownKeys(at: YamlPath, fields: object, known: string[]): void {
    const unknown = Object.keys(fields).filter((name) => !known.includes(name));
    for (const key of unknown.slice(0, 20)) {
      if (yaml.hasErrorAt(yaml.lineOf([...at, key]))) continue;
      const isScope = at.length > 1 && !("match" in fields) && (isNearly(key, "match") || isAboutScope(key, "*"));
      const advice = isScope
        ? ', so this entry is for every file. Write "match"'
        : `. The keys here are ${known.join(", ")}`;
      report("warning", [...at, key], `"${key}" is ignored${advice}.`);
    }
  }

  function report(severity: Problem["severity"], at: YamlPath, message: string): void {
    problems.push({ severity, source, line: yaml.lineOf(at), message });
  }
}

/** Rules or decisions under a key that is not read, or under none. Other tools' files have lists too, of other things. */
function misplacedEntriesIn(value: unknown): { at: YamlPath; message: string }[] {
  const listFor = (entries: unknown) => {
    const maps = listOf([entries].flat());
    if (maps.some((entry) => "decision" in entry && "rationale" in entry)) return "decisions";
    if (maps.some((entry) => "name" in entry && ("run" in entry || "problems" in entry))) return "checks";
    return maps.some((entry) => "content" in entry && !("role" in entry)) ? "context" : undefined;
  };
  const unlisted = listFor(value);
  if (
    unlisted &&
    unlisted !== "checks" &&
    (Array.isArray(value) || typeof fieldsOf(value).content === "string" || unlisted === "decisions")
  )
    return [{ at: [], message: `These entries are not used. Put them in a list below a line "${unlisted}:".` }];
  return Object.entries(fieldsOf(value)).flatMap(([key, entries]) => {
    if (SECTIONS.includes(key)) return [];
    if (isNearly(key, "worktree") && "setup" in fieldsOf(entries))
      return { at: [key], message: `Write "worktree", not "${key}". The set-up below it is not used.` };
    const isOurs = listOf(entries).some((entry) => "match" in entry || "rationale" in entry) || /^rules?$/i.test(key);
    const nearly = LISTS.find((known) => isNearly(key, known));
    const isTexts = Array.isArray(entries) && entries.every((entry) => typeof entry === "string") && key !== "content";
    const meant = nearly ? (listFor(entries) || isTexts) && nearly : isOurs && listFor(entries);
    return meant ? { at: [key], message: `Write "${meant}", not "${key}". The entries below it are not used.` } : [];
  });
}

function decisionText(entry: z.output<typeof decisionSchema>): string {
  const { decision, rationale, alternatives, revisit_when, date } = entry;
  return [
    `${decision.trim()}${date ? ` (${date})` : ""}`,
    `Why: ${rationale.trim()}`,
    ...alternatives.map(
      ({ option, reason_rejected }) =>
        `Rejected: ${[option?.trim(), reason_rejected?.trim()].filter(Boolean).join(": ")}`,
    ),
    ...(revisit_when ? [`Revisit when: ${revisit_when.trim()}`] : []),
  ].join("\n");
}
