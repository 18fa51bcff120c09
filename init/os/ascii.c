/*
 * glob's character classes would link in 13 kB of musl's Unicode tables. bonsai stays in the C
 * locale, where no byte beyond ASCII is in any class, so these give the same answers.
 */
#include <ctype.h>
#include <wctype.h>

#ifndef __GLIBC__
__attribute__((used)) int iswalpha(wint_t character)
{
    return character < 128 && isalpha((int)character);
}

__attribute__((used)) int iswpunct(wint_t character)
{
    return character < 128 && ispunct((int)character);
}

__attribute__((used)) wint_t towlower(wint_t character)
{
    return character < 128 ? (wint_t)tolower((int)character) : character;
}

__attribute__((used)) wint_t towupper(wint_t character)
{
    return character < 128 ? (wint_t)toupper((int)character) : character;
}
#endif
