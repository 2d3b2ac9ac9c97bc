/** A rule of Gemini's policy engine. Of those that match with one priority, the first wins. */
export interface Rule {
  toolName: string | string[];
  decision: "allow" | "deny";
  mcpName?: string;
  /** RE2, which cannot look ahead, on the call's arguments as JSON with a NUL before each. */
  argsPattern?: string;
  denyMessage?: string;
  allowRedirection?: boolean;
  allowCommandSubstitution?: boolean;
}
