import { SerializeAddon } from "@xterm/addon-serialize";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { type IBufferLine, Terminal } from "@xterm/headless";
import type { TerminalSize } from "../protocol/fields";
import type { Screen } from "./messages";
import type { QueryKind } from "./terminal-queries";

const SCROLLBACK_LINES = 5000;
const PROGRAM_STATUS_OSC = 7501;
const DEFAULT_COLOUR = -1;
const COLOUR_OSCS = [4, 10, 11, 12];
/** Private modes that the serializer leaves out: the cursor's visibility, mouse encodings and theme reports. */
const UNSERIALIZED_MODES = new Set([25, 1005, 1006, 1015, 1016, 2031]);

/** A terminal with no window, which keeps what an agent has drawn so that any window can show it again. */
export class VirtualScreen {
  private readonly terminal: Terminal;
  private readonly serializer = new SerializeAddon();
  private readonly modes = new Map<string, string>();
  private title = "";
  private programStatus = "";

  /** `onReply` gets the answers that a terminal gives to a program's queries. */
  constructor({ columns, rows }: TerminalSize, onReply: (data: string) => void) {
    this.terminal = new Terminal({ cols: columns, rows, scrollback: SCROLLBACK_LINES, allowProposedApi: true });
    this.terminal.loadAddon(this.serializer);
    this.terminal.loadAddon(new Unicode11Addon());
    this.terminal.unicode.activeVersion = "11";
    this.terminal.onData(onReply);
    this.terminal.onTitleChange((title) => {
      this.title = title;
    });
    this.terminal.parser.registerOscHandler(PROGRAM_STATUS_OSC, (status) => {
      if (status !== "?") this.programStatus = status;
      return true;
    });
    this.trackModes();
  }

  /** For the queries that this screen cannot answer, and a terminal with a window can. */
  onUnansweredQuery(listener: (kind: QueryKind) => void): void {
    const { parser } = this.terminal;
    const tell = (kind: QueryKind, times = 1) => {
      for (let told = 0; told < times; told++) listener(kind);
      return false;
    };
    parser.registerCsiHandler({ prefix: "?", final: "u" }, () => tell("keyboard"));
    parser.registerCsiHandler({ prefix: ">", final: "q" }, () => tell("version"));
    for (const code of COLOUR_OSCS)
      parser.registerOscHandler(code, (data) => tell("colour", data.split("?").length - 1));
  }

  /** `onDrawn` is called once this and all earlier output is on the screen. */
  write(data: string, onDrawn: () => void): void {
    this.terminal.write(data, onDrawn);
  }

  drawn(): Promise<void> {
    return new Promise((resolve) => this.terminal.write("", resolve));
  }

  resize({ columns, rows }: TerminalSize): void {
    this.terminal.resize(columns, rows);
  }

  /** Output that brings a blank terminal to this state. */
  replay(): string {
    return this.serializer.serialize() + [...this.modes.values()].join("");
  }

  read(): Omit<Screen, "keystrokes" | "viewers"> {
    const buffer = this.terminal.buffer.active;
    const rows = Array.from({ length: this.terminal.rows }, (_, row) => buffer.getLine(buffer.baseY + row));
    return {
      lines: rows.map((row) => row?.translateToString(true).trimEnd() ?? ""),
      strongLines: rows.map((row) => (row ? strongText(row) : "")),
      backgrounds: rows.map((row) => (row ? backgroundsOf(row) : [])),
      cursor: { row: buffer.cursorY, column: buffer.cursorX },
      title: this.title,
      programStatus: this.programStatus,
      bracketedPaste: this.terminal.modes.bracketedPasteMode,
    };
  }

  text(): string {
    const buffer = this.terminal.buffer.active;
    let text = "";
    for (let index = 0; index < buffer.length; index++) {
      const continues = buffer.getLine(index + 1)?.isWrapped ?? false;
      const line = buffer.getLine(index)?.translateToString(!continues) ?? "";
      text += continues ? line : `${line.trimEnd()}\n`;
    }
    return text.replace(/^\n+/, "").trimEnd();
  }

  private trackModes(): void {
    const watch = (prefix: string, final: string, note: (params: number[]) => void) =>
      this.terminal.parser.registerCsiHandler({ prefix, final }, (params) => {
        note(params.flat());
        return false;
      });
    for (const final of ["h", "l"]) {
      watch("?", final, (modes) => {
        for (const mode of modes.filter((candidate) => UNSERIALIZED_MODES.has(candidate))) {
          this.modes.set(String(mode), `\x1b[?${mode}${final}`);
        }
      });
    }
    // The keyboard protocols that let an agent tell Shift+Enter from Enter.
    watch(">", "u", ([flags]) => this.modes.set("kitty", `\x1b[>${flags}u`));
    watch("<", "u", () => this.modes.delete("kitty"));
    watch(">", "m", (params) => this.modes.set("otherKeys", `\x1b[>${params.join(";")}m`));
  }
}

function strongText(line: IBufferLine): string {
  let text = "";
  const cell = line.getCell(0);
  for (let column = 0; cell && line.getCell(column, cell); column++) {
    if (cell.getWidth() > 0) text += cell.isDim() ? " " : cell.getChars() || " ";
  }
  return text.trimEnd();
}

function backgroundsOf(line: IBufferLine): [column: number, colour: number][] {
  const changes: [number, number][] = [];
  const cell = line.getCell(0);
  for (let column = 0; cell && line.getCell(column, cell); column++) {
    if (cell.getBgColor() !== (changes.at(-1)?.[1] ?? DEFAULT_COLOUR)) changes.push([column, cell.getBgColor()]);
  }
  return changes;
}
