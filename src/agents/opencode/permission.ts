import { type Fields, fieldsOf, stringOf } from "../../platform/json";
import type { PermissionDialect } from "../agent";

/** The plugin passes on OpenCode's `request` with the `input` of its call, and hangs up once that is answered. */
export const permission: PermissionDialect = {
  isAnswerable: () => true,

  read(payload) {
    const [request, input] = [fieldsOf(payload.request), fieldsOf(payload.input)];
    const summary = describeRequest(request, input);
    const [diff, command] = [stringOf(fieldsOf(request.metadata).diff), stringOf(input.command)];
    if (diff) return { summary, isWhole: false, kind: "diff", body: diff };
    const isPlainCommand = request.permission === "bash" && command !== undefined && input.workdir === undefined;
    const body = isPlainCommand ? command : `${summary}\n${JSON.stringify(input, null, 2)}`;
    return { summary, isWhole: isPlainCommand, kind: "text", body };
  },

  progressOf: async (_, askedAt) => ({ place: askedAt, isOver: false }),
  answer: (allow) => JSON.stringify({ response: allow ? "once" : "reject" }),
};

export function describeRequest({ permission: kind, patterns }: Fields, { command }: Fields): string {
  const name = String(kind).replaceAll("_", " ");
  const subject = (kind === "bash" && stringOf(command)) || [patterns ?? []].flat().join(", ");
  return `${name.charAt(0).toUpperCase()}${name.slice(1)}: ${subject}`;
}
