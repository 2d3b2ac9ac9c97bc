/** A rule of Gemini's policy engine. Of those that match with one priority, the first wins. */
export interface Rule {
  toolName: string | string[];
  decision: "allow" | "deny";
  mcpName?: string;
  /**
   * It is matched with the call's arguments, as JSON with a NUL before each.
   * Older versions use JavaScript's engine and newer ones RE2, so it must mean the same in both.
   */
  argsPattern?: string;
  denyMessage?: string;
  allowRedirection?: boolean;
  allowCommandSubstitution?: boolean;
}
