"""The words that mail programs and the writers of mail use, in the commonest languages.

Each is a pattern to be matched in lower case.
"""

# ruff: noqa: RUF001

import re


def _any_of(*groups: str) -> str:
    return f"(?:{'|'.join(groups)})"


# As in "On Monday, the shop wrote:".
WROTE = re.compile(
    _any_of(
        r"\b(?:wrote|writes|said|schrieb|écrit|escribió|escreveu|scritto|schreef|geschreven|skrev)\b",
        r"\b(?:kirjoitti|napisał|napsal|napísal|pisze|írta|a scris|yazdı|menulis|đã viết|έγραψε)",
        r"^(?:quoting|zitat von) |писа|пишет|写道|寫道|書きました|작성|كتب|כתב|लिखा|เขียนว่า",
    )
)

# The names of a mail's header lines.
SENDER = _any_of(
    "from|von|de|da|van|od|från|fra|lähettäjä|kimden|gönderen|feladó|de la|dari|από|от|от кого|від",
    "差出人|发件人|寄件者|보낸 ?사람|من|מאת",
)
SUBJECT = _any_of(
    "subject|betreff|objet|sujet|asunto|assunto|oggetto|onderwerp|temat|předmět|ämne|emne|aihe|konu|tárgy",
    "subiect|subjek|θέμα|тема|件名|主题|主旨|제목|الموضوع|נושא",
)
FORM_FIELD = _any_of(
    "(?:your )?(?:message|comments?|question|enquiry|inquiry|description|details)|message body",
    "(?:ihre )?nachricht|mensaje|mensagem|messaggio|bericht|wiadomość|сообщение",
)
OTHER_HEADER = _any_of(
    "to|cc|bcc|reply-to|sent|date|importance|attachments|an|gesendet|datum|à|a|pour|envoyé|para|enviad[oa]s?",
    "enviado el|enviada em|fecha|data|inviato|aan|verzonden|do|wysłano|komu|odesláno|till|skickat|til|sendt",
    "message-id|mime-version|content-type|content-transfer-encoding",
    "dato|кому|отправлено|дата|宛先|送信日時|日付|收件人|发送时间|日期|받는 ?사람|보낸 날짜|날짜",
)

# The titles above an earlier mail.
FORWARDED = _any_of(
    "(?:begin )?forwarded (?:message|by .*)|(?:anfang der )?weitergeleiteten? (?:nachricht|e-mail)",
    "(?:début du )?message (?:transféré|réexpédié)|(?:inicio del )?mensaje reenviado",
    "(?:início da )?mensagem (?:re)?encaminhada|(?:inizio )?messaggio inoltrato",
    "(?:begin )?doorgestuurd bericht|vidarebefordrat meddelande",
    "пересылаемое сообщение|转发的?邮件|転送メッセージ",
)
ORIGINAL = _any_of(
    "(?:original|previous|reply) (?:message|e?-?mail)|(?:ursprüngliche |original-?)nachricht",
    "message d.origine|message original|mensaje original|mensagem original|messaggio originale",
    "(?:oorspronkelijk|origineel) bericht",
    "wiadomość oryginalna|ursprungligt meddelande|исходное сообщение|原始邮件|元のメッセージ",
)
FORWARD_PREFIX = re.compile(r"\s*(?:fwd?|wg|tr|rv|enc|doorst): ", re.IGNORECASE)
REPLY_PREFIX = re.compile(r"\s*(?:re|aw|sv|antw): ", re.IGNORECASE)
# Outlook heads a forward as it does a reply, so only the note above it may tell.
HANDING_ON = re.compile(
    _any_of(
        r"\b(?:fyi|(?:forwarding|forwarded|passing) (?:this|it)|(?:see|the) below|siehe unten)\b",
        r"\b(?:mail|email|message|request|complaint) below\b|\b(?:take|handle|pick up) this one\b",
        r"\b(?:customer|client) (?:is|has|wants|needs|asks|says|called|wrote)\b",
    )
)

GREETING = _any_of(
    "hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|to whom it may concern",
    "hallo|guten (?:tag|morgen)|sehr geehrte[rs]?|liebe[rs]?|bonjour|salut|hola|buen[oa]s \\w+|estimad[oa]s?",
    "olá|prezad[oa]s?|ciao|buongiorno|salve|beste|geachte|hej|dzień dobry|здравствуйте|добрый день",
)
CLOSING = _any_of(
    r"(?:(?:with|all the|very|best|kind|kindest|warm|warmest|many|yours|thanks|thank you|and|&),? ){0,4}"
    r"(?:regards|wishes|best|thanks|thank you|sincerely|faithfully|truly|yours|gratitude|appreciated)"
    r"(?: (?:again|in advance|a lot|so much|very much|yours|for your (?:help|time|support))){0,2}",
    "cheers|warmly|respectfully|cordially|take care|(?:talk|speak) soon|br|rgds|thx",
    r"have a (?:good|great|nice) \w+",
    r"(?:mit )?(?:\w++ )?gr(?:ü|ue?)(?:ß|ss)(?:en?)?|mfg|lg|vg|danke|vielen dank",
    r"(?:bien )?cordialement|bien à vous|(?:\w++ )?salutations|merci(?: d.avance)?|bonne journée",
    r"(?:un |cordiales )?saludos?(?: cordial(?:es)?)?|atentamente|(?:muchas )?gracias",
    r"atenciosamente|cumprimentos|obrigad[oa]|(?:\w++ )?saluti|grazie|(?:met )?(?:\w++ )?groet(?:en)?",
    r"(?:med )?(?:\w++ )?(?:hälsningar?|hilsen)|mvh|pozdrawiam|z poważaniem|с уважением|спасибо",
)
# What a phone or a mail program adds.
SENT_WITH = re.compile(
    _any_of(
        r"(?:sent|envoyé|enviad[oa]|inviato|verzonden|verstuurd|gesendet|skickat|sendt|wysłane|отправлено) "
        r"(?:from|with|via|using|de|depuis|desde|do|da|dal|vanaf|vanuit|met|von|mit|från|fra|z|с|из) .{0,40}"
        r"(?:phone|ipad|android|galaxy|samsung|blackberry|mobile|tablet|outlook|mail|ios|superhuman).*",
        r"von meinem .{1,40} gesendet\.?",
        r"(?:\w++ )?outlook \w+ (?:ios|android|mac)\b.{0,50}",
        r"iphoneから送信|发自我的 ?iphone",
    )
)
# What a mail server or a help desk puts above a message.
BANNER = re.compile(
    _any_of(
        r"\W*(?:(?:caution|warning|attention|external(?: e-?mail| sender)?)\W+){0,2}this (?:e-?mail|message) "
        r"(?:originated|came|comes|is|was sent|has been sent) "
        r"(?:from )?(?:a sender )?(?:outside|an external).*",
        r"\W*external (?:e-?mail|sender)\W*",
        r"\W*(?:please )?(?:type|write|reply).{0,30} above this line\W*",
        r"\W*(?:you|some people who received this message) don.t often get email from .*",
        r"\W*view (?:this \w+ )?in (?:your |a )?(?:web )?browser\W*",
    )
)
# A disclaimer speaks of the mail itself, and has several legal phrases.
MAIL_NOUNS = (
    *("mail", "messag", "communicat", "transmi", "nachricht", "mensaje", "mensage", "correo", "courriel"),
    "bericht",
)
THIS_MAIL = re.compile(
    r"\b(?:this|diese[rs]?|cet?|est[ae]|quest[oa]|dit|deze|pr[eé]sente?) (?:\w++ )?"
    rf"(?:e?-?mail|{'|'.join(MAIL_NOUNS)})|intended recipient"
)
LEGAL = re.compile(
    _any_of(
        "confidential|privileged|proprietary|intended (?:only|solely|for|recipient)|addresse[de]",
        "(?:notify|inform|contact) (?:the sender|us immediately)|prohibited|unauthori[sz]ed",
        "disclos|disclaimer|in error|by mistake|liabilit|viruses|scanned|sole use|monitored",
        "views (?:or|and|expressed)",
        "vertraulich|adressat|irrtümlich|nicht gestattet|unbefugt|confidenti[ea]l|destinat[aá]",
        "par erreur|interdit|confidencial|por error|por engano|prohibid|proibid",
        "riservat|per errore|vertrouwelijk|geadresseerde",
    )
)
# A line that starts so is a footer, with no more ado.
FOOTER = re.compile(
    r"\W{0,9}"
    + _any_of(
        r"confidentiality (?:notice|note|statement)|(?:legal |e-?mail )?disclaimer(?::|\W*$)",
        r"you(?: are|.re)? receiv(?:ed|ing) this \w+ because|this e-?mail was sent to ",
        r"(?:click here )?to unsubscribe(?:,|\W*$| from| click)|unsubscribe ?[|·•]",
        r"virus-free\b|(?:©|copyright\b)\W{0,9}\d{4}",
        r"please (?:consider|think of) the environment|registered (?:in england|office)",
    )
)
JOB_OR_FIRM = re.compile(
    r"\b(?:manager|director|engineer|officer|head of|president|founder|ceo|cto|cfo|analyst|consultant|"
    r"specialist|coordinator|assistant|executive|editor|inc|ltd|llc|gmbh|corp)\b"
)
# A note with no other words only points at the mail below it.
POINTING = frozenset(
    re.findall(
        r"\w+",
        "fyi fya fw fwd re see below attached this that the a an it is for your to of on at as in per and "
        "my me i you can could please pls kindly advise help handle check look take have any update "
        "updates news following follow up bump reminder forwarding forwarded message mail email "
        "information info thanks thank 1 siehe unten zur bitte voir ci dessous pour ver abajo",
    )
)
