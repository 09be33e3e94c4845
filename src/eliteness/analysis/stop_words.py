"""Short stop lists: articles, and the commonest conjunctions, prepositions, particles and forms of "to be"."""

STOP_WORDS = {
    "arabic": "في من على إلى الى عن مع أن إن و أو ثم هذا هذه ذلك تلك التي الذي هو هي كان كانت لا ما قد",
    "armenian": "և եւ ու է են էր էին այս այդ այն որ թե կամ բայց իսկ հետ համար մեջ վրա ոչ",
    "basque": "eta edo baina ez da dira zen ziren du dute bat hau hori hura ere bere",
    "catalan": "el la els les l un una uns unes de d del dels a al als en amb per i o que és no es se aquest aquesta",
    "chinese": "的 了 是 在 和 与 與 也 之 这 這 那 吗 嗎 呢",
    "czech": "a i ale nebo že se si v ve na s z ze do o k pro po je jsou byl byla bylo to ten ta",
    "danish": "og eller men at i på af til for med en et den det de er var som der ikke",
    "dutch": "de het een en of maar dat die dit van in op te aan met voor is zijn was er niet",
    "english": "a an and are as at be but by for if in into is it no not of on or such that the their then there "
    "these they this to was will with",
    "esperanto": "la kaj aŭ sed ke de en al kun por pri sur el estas estis ne tiu tio",
    "estonian": "ja ning või aga et kui on oli ei see need ka kas mis",
    "finnish": "ja tai mutta että kun jos on ovat oli ei se ne tämä joka kuin myös",
    "french": "le la les l un une des de du d au aux à et ou mais que qu qui dans en sur pour par avec est sont ce c "
    "ces se s ne n",
    "german": "der die das den dem des ein eine einen einem einer eines und oder aber dass in im an am auf von vom zu "
    "zum zur mit für ist sind war es nicht",
    "greek": "ο η το οι τα του της των τον την τους τις ένα μια και αλλά ότι που σε στο στη στην με για από να θα "
    "είναι δεν",
    "hindi": "का की के को में से पर ने और या है हैं था थी थे यह वह एक कि भी",
    "hungarian": "a az egy és vagy de hogy is nem van volt ez meg mint ha",
    "indonesian": "dan atau tetapi yang di ke dari pada untuk dengan dalam ini itu adalah oleh tidak",
    "irish": "an na agus nó ach ar ag i sa le do de ó go is tá bhí a sin seo",
    "italian": "il lo la i gli le l un uno una di del della dell dei delle a al alla da in nel nella con su per e ed o "
    "ma che è non si",
    "japanese": "の は が を に と で も へ",
    "korean": "은 는 을 를 의 에",
    "lithuanian": "ir ar arba bet kad o į iš su ant apie yra buvo tai ne",
    "nepali": "र वा तर को का की मा ले लाई छ छन् हो थियो यो त्यो पनि",
    "norwegian": "og eller men at i på av til for med en ei et den det de er var som å ikke",
    "persian": "و یا اما که در به از با را برای بر این آن است بود یک",
    "polish": "i a oraz lub ale że się w we na z ze do o od po dla jest są był była było to ten ta nie",
    "portuguese": "o a os as um uma de do da dos das em no na nos nas ao por para com e ou mas que é se não",
    "romanian": "și şi sau dar că de la în pe cu din pentru un o al a ale este sunt se nu care",
    "russian": "и а но или что как в во на с со к по из у о об от за для не же ли бы это был была было были",
    "serbian": "i a ali ili da se u na sa od do za o je su bio to ne и а али или да се у на са од до за о је су био "
    "то не",
    "sesotho": "le ka ho ya wa sa tsa ba a e o se ke ha hore empa",
    "spanish": "el la los las lo un una unos unas de del a al en por para con y o pero que es son se no",
    "swedish": "och eller men att i på av till för med en ett den det de är var som inte",
    "tamil": "ஒரு மற்றும் அல்லது ஆனால் இந்த அந்த இது அது என்று என உள்ள ஆகும்",
    "thai": "ที่ ใน ก็ ได้ จะ ว่า นี้ ซึ่ง",
    "turkish": "ve veya ama ile bir bu şu o da de için gibi ki mi mı mu mü değil",
    "vietnamese": "và hoặc nhưng của là các những một này đó thì mà với đã được",
    "yiddish": "דער די דאָס דעם אַ אַן און אָדער אָבער אין פֿון צו מיט אויף איז ניט נישט",
}
# Light words are common in questions, but rarely carry the subject. Documents often lack them, so idf overrates them.
LIGHT_WORDS = {
    "english": "i me my we our us you your he him his she her its them what which who whom whose when where why how "
    "those am were been being have has had having do does did doing would should could can may might must shall about "
    "above after again against all also any because before below between both down during each few from further here "
    "more most nor off once only other out over own same so some than through too under until up upon very while s t"
}
LIGHT_WORDS["porter"] = LIGHT_WORDS["english"]
STOP_WORDS |= {"porter": STOP_WORDS["english"], "dutch_porter": STOP_WORDS["dutch"]}
