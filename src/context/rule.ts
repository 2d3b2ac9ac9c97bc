import type { Action, ContextEntry, Moment, Problem } from "../protocol/context";

export interface Rule extends ContextEntry {
  /** Takes the path from the rule file's folder, with `/` between names. */
  matches(path: string): boolean;
  on: readonly Action[];
  when: readonly Moment[];
}

export interface RuleFile {
  rules: Rule[];
  problems: Problem[];
}
