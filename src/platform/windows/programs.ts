import { win32 } from "node:path";

// By their whole paths, since Windows looks for a bare name in the working folder first, and that may be anyone's checkout.
const system32 = (path: string) => win32.join(process.env.SystemRoot ?? "C:\\Windows", "System32", path);

export const CMD = system32("cmd.exe");
export const POWERSHELL = system32("WindowsPowerShell\\v1.0\\powershell.exe");
