"""What the name of a column says about it. A name is evidence, which the values must confirm.

A name is cut into words, also where they are run together, as in `InvoiceNo` or `Bestellnummer`. The first role in
`_WORDS` that one of them has is the column's: an `Order Date` is a time, and an `Item Total` an amount.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Role = Literal[
    "charge", "time", "price", "quantity", "amount", "note", "contact", "detail", "group", "case", "event", "item",
    "customer", "order",
]  # fmt: skip

_WORDS: dict[Role, str] = {
    "quantity": """
        quantity qty units menge anzahl quantité qté cantidad quantidade qtd qtde quantità aantal ilość adet
        jumlah 数量 수량 количество
    """,
    "charge": """
        tax taxes vat discount discounts fee fees cost costs profit margin refund refunded tip mwst
        steuer rabatt tva remise iva impuesto descuento desconto frete sconto btw korting 税 折扣 скидка
    """,
    "time": """
        date time timestamp datetime ts at day week datum zeit uhrzeit zeitpunkt zeitstempel heure
        horodatage fecha hora data ora tijd tarih tanggal 日期 时间 日付 日時 時刻 일시 날짜 дата время
    """,
    "price": """
        price rate preis pu prix precio preço prezzo prijs cena fiyat harga 单价 价格 単価 価格 단가 цена
    """,
    "amount": """
        amount total subtotal sales revenue value betrag umsatz summe gesamt montant importe valor
        importo totale bedrag totaal wartość tutar 金额 金額 금액 сумма
    """,
    "note": """
        note notes comment comments remark remarks memo bemerkung notiz commentaire observación 备注
        備考
    """,
    "contact": """
        employee staff cashier server waiter salesperson agent resource by bearbeiter mitarbeiter
        address street city town zip zipcode postcode postal phone mobile email mail billing shipping
        ship recipient first last surname adresse strasse stadt ort plz telefon ville rue dirección
        ciudad endereço cidade indirizzo città adres 地址 电话 住所 адрес
    """,
    "detail": """
        type status state method channel source platform device currency country region segment store
        shop branch location lifecycle variant variation modifier
        modifiers size color colour gender age typ filiale kasse land magasin statut tipo tienda loja
        estado 门店 店舗 магазин
    """,
    "group": """
        category subcategory department aisle group family class brand kategorie gruppe warengruppe
        catégorie rayon famille categoría grupo categorie kategoria kategori 类别 分类 カテゴリ 分類
        категория
    """,
    "case": """
        case trace session visit journey encounter admission incident fall vorgang sitzung dossier caso
        sesión sessão 会话 セッション сессия
    """,
    "event": """
        schritt étape paso
        event activity action concept task step page screen url path operation diagnosis procedure
        aktivität aktion ereignis seite activité événement actividad evento acción atividade attività
        activiteit 活动 事件 行为 イベント событие
    """,
    "item": """
        item items itemset lineitem product products goods sku skus article articles description stock
        upc ean barcode asin dish menu artikel produkt produkte ware bezeichnung warenkorb einkauf
        produit produits désignation libellé panier producto productos artículo descripción produto
        produtos descrição prodotto prodotti articolo descrizione omschrijving towar ürün produk barang
        商品 产品 品名 상품 товар
    """,
    "customer": """
        customer cust client member user visitor patient student account household hh shopper buyer
        guest loyalty card subject person kunde kunden käufer cliente usuario comprador paciente klant
        klient müşteri pelanggan 客户 会员 用户 顧客 会員 고객 клиент покупатель
    """,
    "order": """
        order transaction transactions trans txn tx tid invoice receipt bill ticket check basket baskets
        cart sale purchase purchases bon beleg bestellung bestell auftrag rechnung commande facture
        pedido factura venta venda ordine scontrino fattura bestelling factuur zamówienie zamówienia
        paragon sipariş fatura faktur transaksi 订单 注文 伝票 取引 주문 заказ заказа чек
    """,
}
_IDS = "id ids uuid guid key index idx rowid rowname rownames rowlabels unnamed indexlevel"
_NUMBERS = """
    no nr num number code ref reference nummer numéro número código cod codice 号 编号 番号 コード 번호
    номер код
"""
# Words that say nothing against a role.
_FILLERS = """
    ttc ht
    name names title list of s per each unit line net gross ordered sold bought purchased created placed
    complete start local utc einzel netto brutto nom nombre nome naam nazwa nama de del du do da di
    unitario unitaire 名称 名 명 наименование
"""
_VOIDED = "cancelled canceled void voided deleted storniert storno annulé annulée cancelado annullato geannuleerd"
_CHARGES = """
    shipping delivery postage discount coupon tax fee tip gratuity surcharge payment modifier versand rabatt livraison
    remise envío descuento
"""
VOIDED = frozenset(_VOIDED.split())
"""The names of a flag, and the values of a status, that say that a line or an order was taken back."""
NO_SALE = VOIDED | {"failed", "declined", "refund", "return"}
CHARGES = frozenset([*_CHARGES.split(), "service charge"])
"""The types of line that are not products."""
GUEST = re.compile(
    r"(?i)(guest|walk[- ]?in|cash|anonymous|anon|unknown|non[- ]?member|gast|invité|invitado|anónimo|anonyme?)"
    r"([- _](customer|sales?|user|checkout))?|barverkauf|laufkund(e|schaft)|-"
)
"""What a till writes for a customer that it does not know."""
_FREQUENCIES = ("freq", "frequency", "count", "counts", "n", "cases")
_POSTCODES = ("zip", "zipcode", "postcode", "postalcode", "plz")
# For telling a header from a basket: words that count beside those for ids and things, and those that do not.
_HEADINGS = {"name", "names", "list", "date", "time", "day", "store", "session", "visit", *_FREQUENCIES, *_POSTCODES}
_ALSO_ITEMS = {"card", "menu", "dish", "stock", "check", "person", "guest", "subject", "sale"}
# These name a thing, and so can qualify any role, as the first word of `Order Date` does.
_THINGS: tuple[Role, ...] = ("case", "event", "item", "customer", "order")
_MEASURED: tuple[Role, ...] = ("charge", "time", "price", "quantity", "amount")


def _plain(text: str) -> str:
    """Without case and accents."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


_ROLE_OF: dict[str, str] = {
    word: role
    for role, words in [("filler", _FILLERS), ("number", _NUMBERS), ("id", _IDS), *_WORDS.items()]
    for word in _plain(words).split()
}
# Only longer words start a compound, or `rate` would be found in `rated` and `at` in nearly anything.
_PIECE = "|".join(
    sorted(
        (word for word in _ROLE_OF if len(word) > 2 or not word.isascii() or word in ("id", "no", "nr")),
        key=len,
        reverse=True,
    )
)


@dataclass(frozen=True)
class Meaning:
    """What a name says.

    Attributes:
        strength: 2 if every word agrees with the `role`, 1 if some word is unknown, and 0 if there is no role.
        roles: The roles of all its words, with `id`, `number` and `filler`.
    """

    role: Role | None
    strength: int
    words: tuple[str, ...]
    roles: frozenset[str]

    def says(self, *roles: Role) -> int:
        """How strongly the name says that the column has one of these roles."""
        return self.strength if self.role in roles else 0

    @property
    def is_numbered(self) -> bool:
        """Whether it has a word such as id, code or number."""
        return not self.roles.isdisjoint({"id", "number"})


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> Meaning:
    """What the name of a column says.

    >>> [meaning_of(name).role for name in ("Order Date", "Bestellnummer", "case:concept:name", "event_type", "paid")]
    ['time', 'order', 'case', 'event', None]
    """
    words = tuple(piece for word in _words(name) for piece in _pieces(word))
    roles = {_ROLE_OF.get(word, "unknown") for word in words}
    found = [role for role in _WORDS if role in roles]
    if not roles.isdisjoint({"id", "number"}):
        found = [role for role in found if role not in _MEASURED]
    if found[:1] == ["detail"] and words[-1] in ("type", "typ") and {"event", "item"} & roles:
        found = ["event" if "event" in roles else "group"]
    is_clear = "unknown" not in roles and all(role in (*_THINGS, "amount") for role in found[1:])
    # An `Order Item ID` numbers the lines.
    is_clear &= found != ["item", "order"] or "id" not in roles
    return Meaning(found[0] if found else None, (1 + is_clear) * bool(found), words, frozenset(roles))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", _plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:100])))


def _pieces(word: str) -> list[str]:
    """The known words that a compound consists of; else the word itself."""
    if word in _ROLE_OF or not (match := re.fullmatch(f"({_PIECE})[sn]?({_PIECE})({_PIECE})?", word)):
        return [word]
    return list(filter(None, match.groups()))


def is_named_id(name: str) -> bool:
    """Whether a name is that of an id. A `price index` is a measurement, and a `customer id` is not.

    >>> is_named_id("CustomerID"), is_named_id("paid"), is_named_id("price index")
    (True, False, False)
    """
    words = _words(name)
    return "id" in (*words[:1], *words[-1:]) or _ROLE_OF.get("".join(words)) == "id" or name.lower() in ("", "#", "tid")


def is_named_code(name: str) -> bool:
    """Whether a name is that of numbers that are not amounts, such as postcodes."""
    words = _words(name)
    return "".join(words) in _POSTCODES or (len(words) > 1 and words[-1] in ("code", *_POSTCODES))


def is_named_frequency(name: str) -> bool:
    """Whether a name is that of the counts of a frequency table."""
    return name.strip().casefold() in _FREQUENCIES


def names_transactions(name: str) -> bool:
    """Whether a name has a word for something that lines may be grouped by."""
    return not meaning_of(name).roles.isdisjoint({"order", "case", "customer"})


def names_items(name: str) -> bool:
    """Whether a name has a word for items, or for a basket of them."""
    meaning = meaning_of(name)
    return "item" in meaning.roles or not {"basket", "baskets", "purchase", "purchases"}.isdisjoint(meaning.words)


def is_heading(text: str) -> bool:
    """Whether every word of `text` is one that names columns, rather than things that may be in a basket.

    >>> is_heading("Invoice No."), is_heading("List of items"), is_heading("baby products"), is_heading("phone")
    (True, True, False, False)
    """
    words = meaning_of(text).words
    roles = ["heading" if word in _HEADINGS else _ROLE_OF.get(word) for word in words]
    is_known = {"heading", "id", "number", "filler", "item", "customer", "order"}.issuperset(roles)
    is_telling = any(role != "filler" and word not in _ALSO_ITEMS for word, role in zip(words, roles, strict=True))
    return len("".join(words)) > 1 and is_known and is_telling
