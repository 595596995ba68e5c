# Installs gm into the default WSL distribution, after checking it against its sha256 file.
# gm has no native Windows build: run it, the agent and the repository inside WSL.
[CmdletBinding()]
param(
    # The folder that holds the release's files. The copy in a release knows its own.
    [string] $ReleaseUrl = $env:GM_RELEASE_URL
)

Set-StrictMode -Version Latest
$ErrorActionPreference = 'Stop'

[string] $ownRelease = ""
if (-not $ReleaseUrl) { $ReleaseUrl = $ownRelease }
if (-not $ReleaseUrl) { throw 'Pass -ReleaseUrl, or use the install.ps1 that comes with a release.' }
if (-not (Get-Command wsl.exe -ErrorAction SilentlyContinue)) { throw 'gm needs WSL. Run "wsl --install" first.' }

[string] $machine = wsl.exe --exec uname -m
if ($LASTEXITCODE -ne 0) { throw 'WSL has no distribution. Run "wsl --install" first.' }
[string] $archive = "gm-$($machine.Trim())-unknown-linux-gnu.tar.gz"
[string] $scratch = Join-Path ([IO.Path]::GetTempPath()) ([IO.Path]::GetRandomFileName())
New-Item -ItemType Directory -Path $scratch | Out-Null
try {
    foreach ($file in $archive, "$archive.sha256") {
        Invoke-WebRequest -UseBasicParsing -Uri "$($ReleaseUrl.TrimEnd('/'))/$file" -OutFile (Join-Path $scratch $file)
    }
    [string] $expected = (-split (Get-Content -Raw -LiteralPath (Join-Path $scratch "$archive.sha256")))[0]
    [string] $actual = (Get-FileHash -Algorithm SHA256 -LiteralPath (Join-Path $scratch $archive)).Hash
    if ($actual -ne $expected) { throw "$archive does not match its sha256; nothing was installed." }

    wsl.exe --cd $scratch --exec sh -c "mkdir -p ~/.local/bin && tar -xzf $archive -C ~/.local/bin gm && ~/.local/bin/gm --version"
    if ($LASTEXITCODE -ne 0) { throw 'That build does not run in this distribution; build gm there with cargo instead.' }
    Write-Output 'Installed in WSL as ~/.local/bin/gm. Next, in WSL: gm register'
}
finally {
    Remove-Item -Recurse -Force -LiteralPath $scratch
}
