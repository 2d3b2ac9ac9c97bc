import { count } from "../platform/text";

/** What Handbell found out about one agent on this machine. */
export interface AgentReport {
  agent: string;
  label: string;
  program?: string;
  version?: string;
  configFolders: string[];
  sessions: number;
  connected: boolean;
  checks: Check[];
}

export interface Check {
  status: "ok" | "note" | "problem";
  finding: string;
  remedy?: string;
}

export interface ConnectionChange {
  agent: string;
  connected: boolean;
  /** The files that were written or removed; none if all was in place. */
  changed: string[];
  error?: string;
}

export interface AgentSummary {
  id: string;
  label: string;
  installed: boolean;
  /** Its hooks cannot be loaded for one launch, so even sessions that Handbell starts need the connection. */
  needsConnection: boolean;
  connected: boolean;
}

export function describeReports(reports: AgentReport[]): string {
  const describeCheck = ({ status, finding, remedy }: Check) =>
    `  ${status.padEnd(7)}  ${finding}${remedy ? `\n           ${remedy}` : ""}`;
  const describeReport = ({ label, sessions, configFolders, checks }: AgentReport) =>
    [`${label}: ${count(sessions, "session")} in ${configFolders.join(", ")}`, ...checks.map(describeCheck)].join("\n");
  return reports.map(describeReport).join("\n\n");
}
