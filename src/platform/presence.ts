/** The name of the file in `presence/` that holds the last hook payload of one agent process. The hook's launcher spells it too. */
export function presenceFileName(agent: string, pid: number): string {
  return `${agent}.${pid}.json`;
}

export function parsePresenceFileName(name: string): { agent: string; pid: number } | undefined {
  const [, agent, pid] = /^([\w-]+)\.(\d+)\.json$/.exec(name) ?? [];
  return agent ? { agent, pid: Number(pid) } : undefined;
}
