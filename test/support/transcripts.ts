/** Records in the shape that Claude Code writes, for histories that would take too long to make with it. */
export function claudeRecords(cwd: string) {
  let serial = 0;
  const record = (type: string, content: unknown, more = {}) => {
    const timestamp = new Date(Date.UTC(2026, 0, 1) + ++serial * 1000).toISOString();
    return `${JSON.stringify({ type, message: { role: type, content }, cwd, timestamp, ...more })}\n`;
  };
  const ask = (id: string, name: string, input: object) => record("assistant", [{ type: "tool_use", id, name, input }]);
  const result = (id: string, content: string, toolUseResult?: object, is_error = false) =>
    record("user", [{ tool_use_id: id, type: "tool_result", content, is_error }], { toolUseResult });
  const call = (name: string, input: object, output = "", made?: object) => {
    const id = `toolu_${serial}`;
    return ask(id, name, input) + result(id, output, made);
  };
  return {
    prompt: (text: string) => record("user", text),
    answer: (text: string) => record("assistant", [{ type: "text", text }]),
    ask,
    result,
    call,
    /** Without `originalFile`, as when the agent records only what it asked for. */
    edit: (file_path: string, old_string: string, new_string: string, originalFile?: string) =>
      call("Edit", { file_path, old_string, new_string }, "", {
        filePath: file_path,
        oldString: old_string,
        newString: new_string,
        originalFile,
      }),
    create: (file_path: string, content: string) =>
      call("Write", { file_path, content }, "", { type: "create", filePath: file_path, content }),
  };
}
