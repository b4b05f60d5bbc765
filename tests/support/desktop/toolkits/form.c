/* The form of form.tcl with Windows' own controls. Usage: form.exe LOG */
#include <windows.h>
#include <stdio.h>

enum { NAME = 100, OWNER, PASSWORD, NOTES, CHOICE, URGENT, PAID, PARTS, STATUS, SAVE };
static HWND window;
static const wchar_t *log_path;

static void add(const wchar_t *kind, const wchar_t *text, DWORD style, INT_PTR id, int y, int height) {
    BOOL label = !wcscmp(kind, L"STATIC"), sunken = !label && wcscmp(kind, L"BUTTON");
    HWND control = CreateWindowExW(sunken ? WS_EX_CLIENTEDGE : 0, kind, text,
        WS_CHILD | WS_VISIBLE | (label ? 0 : WS_TABSTOP) | style,
        label ? 10 : 130, y, label ? 110 : 240, height, window, (HMENU)id, NULL, NULL);
    HFONT font = CreateFontW(-13, 0, 0, 0, FW_NORMAL, 0, 0, 0, 0, 0, 0, 0, 0, L"Tahoma");
    SendMessageW(control, WM_SETFONT, (WPARAM)font, TRUE);
}

static void field(FILE *file, const wchar_t *text) {
    char bytes[1024];
    WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, sizeof bytes, NULL, NULL);
    fputc('\t', file);
    for (char *at = bytes; *at; at++)
        if (*at != '\r') fputc(*at == '\n' ? '/' : *at, file);
}

static LRESULT CALLBACK handle(HWND self, UINT message, WPARAM what, LPARAM more) {
    wchar_t text[256];
    if (message == WM_COMMAND && what == SAVE) {
        FILE *file = _wfopen(log_path, L"ab");
        fputs("saved", file);
        for (int id = NAME; id <= CHOICE; id++) {
            GetDlgItemTextW(self, id, text, 256);
            if (id != OWNER) field(file, text);
        }
        fprintf(file, "\t%d\t%d\n", IsDlgButtonChecked(self, URGENT), IsDlgButtonChecked(self, PAID));
        fclose(file);
        SetDlgItemTextW(self, STATUS, L"Record stored");
    } else if (message == WM_COMMAND && what == MAKEWPARAM(PARTS, LBN_DBLCLK)) {
        FILE *file = _wfopen(log_path, L"ab");
        fprintf(file, "opened\tPart %d\n", (int)SendDlgItemMessageW(self, PARTS, LB_GETCURSEL, 0, 0) + 1);
        fclose(file);
    }
    return DefWindowProcW(self, message, what, more);
}

int wmain(int count, wchar_t **arguments) {
    log_path = arguments[1];
    WNDCLASSW kind = {.lpfnWndProc = handle, .lpszClassName = L"Form",
                      .hbrBackground = (HBRUSH)(COLOR_BTNFACE + 1)};
    RegisterClassW(&kind);
    window = CreateWindowW(L"Form", L"Form", WS_OVERLAPPEDWINDOW, 200, 60, 400, 480, 0, 0, 0, 0);
    add(L"STATIC", L"Name:", 0, 0, 14, 18);
    add(L"EDIT", L"Old text", ES_AUTOHSCROLL, NAME, 10, 24);
    add(L"STATIC", L"Owner:", 0, 0, 48, 18);
    add(L"EDIT", L"Zo\u00eb M\u00fcller", ES_READONLY, OWNER, 44, 24);
    add(L"STATIC", L"Password", 0, 0, 82, 18);
    add(L"EDIT", L"was here", ES_PASSWORD, PASSWORD, 78, 24);
    add(L"STATIC", L"Notes:", 0, 0, 116, 18);
    add(L"EDIT", L"first\r\nsecond", ES_MULTILINE | ES_WANTRETURN, NOTES, 112, 72);
    add(L"STATIC", L"Size:", 0, 0, 198, 18);
    add(L"COMBOBOX", L"", CBS_DROPDOWNLIST, CHOICE, 194, 120);
    add(L"BUTTON", L"Urgent", BS_AUTOCHECKBOX, URGENT, 228, 22);
    add(L"BUTTON", L"Paid", BS_AUTOCHECKBOX, PAID, 256, 22);
    add(L"LISTBOX", L"", LBS_NOTIFY | WS_VSCROLL, PARTS, 286, 100);
    add(L"STATIC", L"Ready", 0, STATUS, 404, 18);
    add(L"BUTTON", L"Save", 0, SAVE, 398, 28);
    const wchar_t *sizes[] = {L"Small", L"Large", L"Larger"};
    for (int n = 0; n < 3; n++) SendDlgItemMessageW(window, CHOICE, CB_ADDSTRING, 0, (LPARAM)sizes[n]);
    SendDlgItemMessageW(window, CHOICE, CB_SETCURSEL, 0, 0);
    for (int n = 1; n <= 40; n++) {
        wchar_t text[16];
        wsprintfW(text, L"Part %d", n);
        SendDlgItemMessageW(window, PARTS, LB_ADDSTRING, 0, (LPARAM)text);
    }
    CheckDlgButton(window, PAID, BST_CHECKED);
    ShowWindow(window, SW_SHOW);
    for (MSG message; GetMessageW(&message, NULL, 0, 0) > 0;)
        if (!IsDialogMessageW(window, &message)) {
            TranslateMessage(&message);
            DispatchMessageW(&message);
        }
    return 0;
}
