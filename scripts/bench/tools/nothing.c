/* The cheapest command. */
int main(void)
{
    return 0;
}
