import type { RuleSource } from "../../agents/context-hooks";
import type { Action, ContextEntry, Moment, Problem } from "../../protocol/context";
import type { ProjectCheck } from "../../protocol/turns/check";

export interface Rule extends ContextEntry {
  /** Takes the path from the rule file's base, with `/` between names. */
  matches(path: string): boolean;
  on: readonly Action[];
  when: readonly Moment[];
}

export interface RuleFile {
  rules: Rule[];
  checks?: Omit<ProjectCheck, "folder">[];
  problems: Problem[];
}

/** Where a rule file lies, or could. */
export interface RulePlace extends Omit<RuleSource, "general"> {
  /** Why what lies here is not read, although it seems meant to be. */
  obstacle?: string;
}
