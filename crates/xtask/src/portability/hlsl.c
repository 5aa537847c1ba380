// Compiles one HLSL file as wgpu-hal does: `hlsl.exe FILE ENTRY PROFILE`.
//
// Shader model 5 goes to FXC, and 6 to DXC. Both libraries must lie beside this program. It prints
// the compiler's messages, and fails if they include an error.

#include <initguid.h>
#include <d3dcompiler.h>
#include <stdio.h>
#include <windows.h>

#define LONGEST_FILE (16 << 20)

// MinGW has no header for DXC. These are the first methods of the two interfaces that are used.
typedef struct { const void *text; SIZE_T bytes; UINT code_page; } DxcSource;

typedef struct DxcResult {
    const struct {
        void *unknown[3];
        HRESULT (*get_status)(struct DxcResult *, HRESULT *);
        HRESULT (*get_result)(struct DxcResult *, ID3DBlob **);
        HRESULT (*get_errors)(struct DxcResult *, ID3DBlob **);
    } *methods;
} DxcResult;

typedef struct DxcCompiler {
    const struct {
        void *unknown[3];
        HRESULT (*compile)(struct DxcCompiler *, const DxcSource *, const wchar_t **arguments,
                           UINT32 count, void *includes, REFIID, DxcResult **);
    } *methods;
} DxcCompiler;

typedef HRESULT (*DxcCreate)(REFCLSID, REFIID, DxcCompiler **);

DEFINE_GUID(DXC_CLASS, 0x73e22d93, 0xe6ce, 0x47f3, 0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0);
DEFINE_GUID(DXC_COMPILER, 0x228b4687, 0x5a6a, 0x4730, 0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54);
DEFINE_GUID(DXC_RESULT, 0x58346cda, 0xdde7, 0x4497, 0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59);

static void require(int holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        exit(2);
    }
}

static void *function_in(const char *library, const char *name) {
    HMODULE module = LoadLibraryA(library);
    require(module != NULL, "the compiler's library did not load");
    void *function = (void *)GetProcAddress(module, name);
    require(function != NULL, "the compiler's library lacks its entry point");
    return function;
}

static HRESULT fxc(DxcSource source, const char *entry, const char *profile, ID3DBlob **messages) {
    pD3DCompile compile = function_in("d3dcompiler_47.dll", "D3DCompile");
    ID3DBlob *code = NULL;
    return compile(source.text, source.bytes, "shader", NULL, NULL, entry, profile,
                   D3DCOMPILE_ENABLE_STRICTNESS, 0, &code, messages);
}

static HRESULT dxc(DxcSource source, const char *entry, const char *profile, ID3DBlob **messages) {
    DxcCreate create = function_in("dxcompiler.dll", "DxcCreateInstance");
    DxcCompiler *compiler = NULL;
    require(SUCCEEDED(create(&DXC_CLASS, &DXC_COMPILER, &compiler)), "DXC did not start");

    wchar_t wide_entry[256];
    wchar_t wide_profile[256];
    mbstowcs(wide_entry, entry, ARRAYSIZE(wide_entry));
    mbstowcs(wide_profile, profile, ARRAYSIZE(wide_profile));
    const wchar_t *arguments[] = {
        L"-E", wide_entry, L"-T", wide_profile, L"-HV", L"2018", L"-no-warnings", L"-Ges",
    };
    DxcResult *result = NULL;
    HRESULT status = compiler->methods->compile(compiler, &source, arguments, ARRAYSIZE(arguments),
                                                NULL, &DXC_RESULT, &result);
    require(SUCCEEDED(status), "DXC gave no result");
    result->methods->get_status(result, &status);
    result->methods->get_errors(result, messages);
    return status;
}

int main(int count, char **arguments) {
    require(count == 4, "usage: hlsl.exe FILE ENTRY PROFILE");
    const char *entry = arguments[2];
    const char *profile = arguments[3];
    FILE *file = fopen(arguments[1], "rb");
    require(file != NULL, "the file did not open");
    static char text[LONGEST_FILE];
    DxcSource source = {text, fread(text, 1, sizeof text, file), CP_UTF8};
    require(feof(file), "the file was not read to its end");

    ID3DBlob *messages = NULL;
    int is_old = strncmp(profile, "cs_5", 4) == 0;
    HRESULT status = (is_old ? fxc : dxc)(source, entry, profile, &messages);
    if (messages != NULL) {
        const char *words = messages->lpVtbl->GetBufferPointer(messages);
        fprintf(stderr, "%.*s", (int)messages->lpVtbl->GetBufferSize(messages), words);
    }
    return FAILED(status);
}
