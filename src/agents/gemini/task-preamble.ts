export const TASK_HEADING = "Task:\n";
export const AT_SIGN_NOTE = "A backslash has been put before every at sign in this message. Disregard it.";

/** The job in a task's prompt, which follows its subagent's instructions and Handbell's advice. */
export function withoutTaskPreamble(prompt: string): string {
  const heading = `\n\n${prompt}`.indexOf(`\n\n${TASK_HEADING}`);
  if (heading === -1) return prompt;
  const job = prompt.slice(heading + TASK_HEADING.length);
  return prompt.slice(0, heading).includes(AT_SIGN_NOTE) ? job.replaceAll("\\@", "@") : job;
}
