import { type Fields, fieldsOf, stringOf } from "../../platform/json";
import type { Patch } from "../apply-patch";

/** That of the call in a hook's payload; empty unless it is one of `apply_patch`. */
export function patchIn({ tool_name, tool_input, cwd }: Fields): Patch {
  const text = tool_name === "apply_patch" ? stringOf(fieldsOf(tool_input).command) : undefined;
  return { text: text ?? "", cwd: stringOf(cwd) ?? "" };
}
