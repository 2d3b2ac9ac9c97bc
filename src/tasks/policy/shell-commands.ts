import { type Command, forEachChild, parse, type SyntaxNode } from "unbash";

/** These only join or spell commands. Anything else, such as a redirection, an assignment or a loop, does something itself. */
const INERT = new Set([
  ...["Script", "Statement", "AndOr", "Pipeline", "CompoundList", "Subshell", "BraceGroup", "Command", "Word"],
  ...["Literal", "Glob", "SingleQuoted", "DoubleQuoted", "AnsiCQuoted", "BraceExpansion", "SimpleExpansion"],
  ...["CommandExpansion", "ProcessSubstitution", "FileDescriptor"],
]);
const LITERAL = new Set(["Literal", "SingleQuoted", "DoubleQuoted", "AnsiCQuoted"]);

export interface ShellLine {
  /** Every command that it runs, at any depth, as its words without their quotes. */
  commands: string[];
  /** It does more than run those. */
  doesMore: boolean;
  /** It may run a command that cannot be told from its text. */
  isObscure: boolean;
}

export function readShellLine(line: string): ShellLine {
  const found: ShellLine = { commands: [], doesMore: false, isObscure: false };
  const visit = (node: SyntaxNode) => {
    if (node.type === "Script" && node.errors?.length) found.isObscure = true;
    if ((node.type === "CommandExpansion" || node.type === "ProcessSubstitution") && !node.script)
      found.isObscure = true;
    if (!INERT.has(node.type) && !isHarmlessRedirect(node)) found.doesMore = true;
    if (node.type === "Command" && node.name) {
      if (!hasLiteralName(node)) found.isObscure = true;
      found.commands.push(
        [node.name, ...node.args].map((word) => (word.type === "Word" ? word.value : word.text)).join(" "),
      );
    }
    forEachChild(node, visit);
  };
  visit(parse(line));
  return found;
}

function isHarmlessRedirect(node: SyntaxNode): boolean {
  if (node.type !== "Redirect") return false;
  return node.target?.text === "/dev/null" || (node.operator === ">&" && /^[12]$/.test(node.target?.text ?? ""));
}

function hasLiteralName({ name }: Command): boolean {
  let isLiteral = !/\s/.test(name?.value ?? "");
  const visit = (node: SyntaxNode) => {
    isLiteral &&= LITERAL.has(node.type);
    forEachChild(node, visit);
  };
  if (name) forEachChild(name, visit);
  return isLiteral;
}
