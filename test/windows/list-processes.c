// Stands in for PowerShell under Wine, whose own prints nothing: lists processes as Handbell's script does.
#include <windows.h>
#include <stdio.h>
#include <tlhelp32.h>
#include <winternl.h>

#define UNIX_EPOCH_IN_TICKS 116444736000000000LL
#define TICKS_PER_MILLISECOND 10000
#define STARTUP_MILLISECONDS 100

static WCHAR command[32768];

static int readCommandLine(HANDLE process) {
  PROCESS_BASIC_INFORMATION basics;
  PEB block;
  RTL_USER_PROCESS_PARAMETERS parameters;
  int isRead = NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, NULL) == 0 &&
               ReadProcessMemory(process, basics.PebBaseAddress, &block, sizeof block, NULL) &&
               ReadProcessMemory(process, block.ProcessParameters, &parameters, sizeof parameters, NULL) &&
               ReadProcessMemory(process, parameters.CommandLine.Buffer, command, parameters.CommandLine.Length, NULL);
  return isRead ? parameters.CommandLine.Length / sizeof(WCHAR) : 0;
}

int main(void) {
  // Long enough for a shell that does not wait for the listing to be gone.
  Sleep(STARTUP_MILLISECONDS);
  HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
  PROCESSENTRY32 entry = {sizeof entry};
  const char *separator = "[";
  for (BOOL hasMore = Process32First(snapshot, &entry); hasMore; hasMore = Process32Next(snapshot, &entry)) {
    HANDLE process = OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, entry.th32ProcessID);
    long long times[4];
    FILETIME *time = (FILETIME *)times;
    // Wine lists a process before it has a command line or its true start time.
    int length = process ? readCommandLine(process) : 0;
    if (length == 0 || !GetProcessTimes(process, time, time + 1, time + 2, time + 3)) continue;
    printf("%s{\"ProcessId\":%lu,\"ParentProcessId\":%lu,\"Created\":%lld,\"CommandLine\":\"", separator,
           entry.th32ProcessID, entry.th32ParentProcessID, (times[0] - UNIX_EPOCH_IN_TICKS) / TICKS_PER_MILLISECOND);
    for (int index = 0; index < length; index++) printf("\\u%04x", command[index]);
    printf("\"}");
    separator = ",";
  }
  printf("]");
  return 0;
}
