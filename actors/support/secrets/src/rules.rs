//! The formats of credentials. Each pattern's one group is the secret.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sureness {
    /// A format that only the provider's credentials have.
    Format,
    /// A key whose body is on the lines after its header.
    KeyBlock,
    InAddress,
    Guess,
}

pub struct Rule {
    pub kind: &'static str,
    pub keywords: &'static [&'static str],
    pub pattern: &'static str,
    pub sureness: Sureness,
}

/// The endings, in lower case, of credentials that providers print in their documentation.
pub const DOCUMENTED: [&str; 3] =
    ["sflkxwrjsmekkf2qt4fwpmejf36pok6yjv_adqssw5c", "4ec39hqlyjwdarjtt1zdp7dc", "16c7e42f292c6912e7710c838347ae178b4a"];

const fn format(kind: &'static str, keywords: &'static [&'static str], pattern: &'static str) -> Rule {
    Rule { kind, keywords, pattern, sureness: Sureness::Format }
}

/// Where two match the same text, the earlier one names it.
#[rustfmt::skip]
pub const RULES: [Rule; 38] = [
    format("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"\b(gh[pousr]_[A-Za-z0-9]{36,255})"),
    format("a GitHub token", &["github_pat_"], r"\b(github_pat_\w{60,255})"),
    format("a GitLab token", &["glpat-", "gldt-", "glrt-", "glptt-"], r"\b(gl(?:pat|dt|rt|ptt)-[\w.-]{20,})"),
    format("an AWS access key id", &["AKIA", "ASIA", "ABIA", "ACCA"], r"\b((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16})\b"),
    format("an AWS secret key", &["aws_secret", "secretaccesskey", "secret_access_key"], r#"(?i:secret\w*)["']?\s*[:=]\s*["']?([A-Za-z0-9/+]{40})(?:[^\w/+]|$)"#),
    format("a Google API key", &["AIza"], r"\b(AIza[\w-]{35})"),
    format("a Google OAuth secret", &["GOCSPX-", "ya29."], r"\b(GOCSPX-[\w-]{28}|ya29\.[\w-]{40,})"),
    format("an Azure storage key", &["AccountKey=", "SharedAccessKey="], r"Key=([A-Za-z0-9/+]{40,}={0,2})"),
    format("an Anthropic key", &["sk-ant-"], r"\b(sk-ant-[\w-]{32,})"),
    format("an OpenAI key", &["sk-"], r"\b(sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{32,}|[A-Za-z0-9]{32,}))"),
    format("a Hugging Face token", &["hf_"], r"\b(hf_[A-Za-z0-9]{34,})\b"),
    format("a Groq key", &["gsk_"], r"\b(gsk_[A-Za-z0-9]{48,})"),
    format("an xAI key", &["xai-"], r"\b(xai-[A-Za-z0-9]{70,})"),
    format("a Replicate token", &["r8_"], r"\b(r8_[A-Za-z0-9]{37})\b"),
    format("a Slack token", &["xox", "xapp-"], r"\b((?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{18,})"),
    format("a Slack webhook", &["hooks.slack.com"], r"hooks\.slack\.com/(?:services|workflows)/([\w/]{40,})"),
    format("a Discord webhook", &["/api/webhooks/"], r"discord(?:app)?\.com/api/webhooks/[0-9]+/([\w-]{60,})"),
    format("a Telegram bot token", &[":AA"], r"([0-9]{8,10}:AA[\w-]{33})\b"),
    format("a Stripe key", &["k_live_", "k_test_", "whsec_"], r"\b((?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,})"),
    format("a Square token", &["sq0atp-", "sq0csp-"], r"\b(sq0(?:atp|csp)-[\w-]{22,})"),
    format("a Shopify token", &["shpat_", "shpss_", "shpca_", "shppa_"], r"\b(shp(?:at|ss|ca|pa)_[a-fA-F0-9]{32})"),
    format("a SendGrid key", &["SG."], r"\b(SG\.[\w-]{22}\.[\w-]{43})"),
    format("a Twilio key", &["twilio"], r"\b(SK[0-9a-f]{32})\b"),
    format("a Mailgun key", &["mailgun"], r"\b(key-[0-9a-f]{32})\b"),
    format("an npm token", &["npm_"], r"\b(npm_[A-Za-z0-9]{36})\b"),
    format("a PyPI token", &["pypi-AgE"], r"\b(pypi-AgE[\w-]{50,})"),
    format("a RubyGems key", &["rubygems_"], r"\b(rubygems_[a-f0-9]{48})"),
    format("a Docker Hub token", &["dckr_pat_"], r"\b(dckr_pat_[\w-]{27,})"),
    format("a DigitalOcean token", &["_v1_"], r"\b(do[por]_v1_[a-f0-9]{64})"),
    format("a Vault token", &["hvs.", "hvb."], r"\b(hv[sb]\.[\w-]{24,})"),
    format("a Terraform Cloud token", &[".atlasv1."], r"\b([A-Za-z0-9]{14}\.atlasv1\.[\w-]{60,})"),
    format("a Databricks token", &["dapi"], r"\b(dapi[a-f0-9]{32})\b"),
    format("a service token", &["lin_api_", "glsa_", "sntrys_", "PMAK-", "sbp_", "dp.pt.", "ATATT3", "pul-"], r"\b((?:lin_api_|glsa_|sntrys_|PMAK-|sbp_|dp\.pt\.|ATATT3|pul-)[A-Za-z0-9][\w=+/-]{38,})"),
    format("an age secret key", &["AGE-SECRET-KEY-1"], r"(AGE-SECRET-KEY-1[A-Z0-9]{58})"),
    Rule { kind: "a private key", keywords: &["PRIVATE KEY"], sureness: Sureness::KeyBlock,
        pattern: r#"BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\\[nr]|[\s"'+,]|[\w-]+: [^\n]*\n)*([A-Za-z0-9/+]{32,}(?:\\[nr]|[\sA-Za-z0-9/+=])*)"# },
    Rule { kind: "a password in an address", keywords: &["://"], sureness: Sureness::InAddress,
        pattern: r#"://[\w.%+-]*:([^\s/@"'`<>]{8,})@[\w.-]"# },
    Rule { kind: "a signed web token", keywords: &[".eyJ"], sureness: Sureness::Guess,
        pattern: r"\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,})" },
    Rule { kind: "a password or key", keywords: &["secret", "passw", "token", "api_key", "apikey", "api-key", "access_key", "private_key", "bearer "], sureness: Sureness::Guess,
        pattern: r#"(?:(?i:secret|passw(?:or)?d|token|api[_-]?key|access_key|private_key)(?i:_?key)?(?:["']?\s*(?::\s*&?\w+\s*)?(?:=>|:=|[:=])\s*["'`]|=|: )|Bearer )([\w/+=.!@#$%^&*~-]{16,200})(?:["'`]|\s*$)"# },
];
